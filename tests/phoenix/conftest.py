import pytest

from tests.phoenix.jdbc import drop_everything


@pytest.fixture
def p(hbase, t):
    """A prefix for Phoenix's names. What starts with it, or with `t`, is dropped afterwards."""
    yield t.upper()
    drop_everything(hbase.witness, t)
