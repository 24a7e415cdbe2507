"""Sends DDL through the JDBC driver in the shell."""

import itertools
import re
import threading
import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext

from hbase_tables.cluster.session import Rejected, Session
from hbase_tables.model.phoenix import Catalog
from hbase_tables.plan.phoenix.steps import CreateIndex, CreateSchema, SqlStep
from hbase_tables.plan.steps import Step
from hbase_tables.render.statements import Statement

# A statement means the same on every cluster, whatever defaults the shell's hbase-site.xml has.
_PROPERTIES = {
    "phoenix.default.column.encoded.bytes.attrib": "2",
    "phoenix.default.update.cache.frequency": "0",
    "phoenix.default.immutable.storage.scheme": "SINGLE_CELL_ARRAY_WITH_OFFSETS",
    "phoenix.default.multitenant.immutable.storage.scheme": "ONE_CELL_PER_COLUMN",
    "phoenix.mutate.immutableRows": "false",
    "phoenix.table.default.store.nulls": "false",
    "phoenix.table.istransactional.default": "false",
    "phoenix.sequence.cacheSize": "100",
    "phoenix.schema.dropMetaData": "true",
    # HBase 2 returns from an alter when it is done, so Phoenix need not wait 45 s to see it.
    "phoenix.schema.change.delay": "200",
}
_turns: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
_schemas = threading.Lock()


def turn_of(steps: Iterable[Step]) -> AbstractContextManager[object]:
    """A table's views change one at a time: HBase takes one snapshot of it at once, and Phoenix one DDL."""
    table = next((step.turn for step in steps if isinstance(step, SqlStep) and step.turn), None)
    return _turns[table] if table else nullcontext()


def run_sql(session: Session, statement: Statement, catalog: Catalog) -> None:
    step = statement.step
    properties = _PROPERTIES | {
        # This lets a first connection create the SYSTEM tables, and would let any other upgrade them.
        "phoenix.autoupgrade.enabled": str(catalog.bare).lower(),
        "phoenix.query.timeoutMs": str(session.cluster.timeout * 1000),
    }
    with _schemas if isinstance(step, CreateSchema) else nullcontext():
        for attempt in itertools.count(1):
            try:
                session.run("sql", statement.text, properties=properties)
                return
            except Rejected as rejected:
                if attempt >= _attempts(step, str(rejected), catalog):
                    raise
            time.sleep(1)


def _attempts(step: Step, complaint: str, catalog: Catalog) -> int:
    """More than one only for failures that come before Phoenix has written to its catalog."""
    if catalog.bare and re.search("Upgrade(Required|InProgress)Exception", complaint):
        # Another client is creating the SYSTEM tables too.
        return 60
    if isinstance(step, CreateIndex) and "UpdateOrNewTableDescriptor" in complaint:
        # A newer master adds its own defaults to a family that an index adds, and the driver then waits in vain for
        # the very descriptor that it sent. The second time, the family is in place.
        return 2
    return 1
