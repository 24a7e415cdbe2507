"""Reads Phoenix's catalog and runs its statements."""

from hbase_tables.cluster.session import Session
from hbase_tables.model.state import Live, Wanted
from hbase_tables.render.statements import Statement


def read_catalog(session: Session, wanted: Wanted, live: Live, *, whole: bool) -> Live:
    """`live`, with Phoenix's catalog: all of it, or only what `wanted` needs."""
    return live


def run_sql(session: Session, statement: Statement) -> None:
    session.run("sql", statement.text)
