"""The HBase tables behind both kinds of spec, for the rules that hold for either."""

from collections.abc import Iterator

from hbase_tables.model.declaration import Path
from hbase_tables.model.state import Wanted
from hbase_tables.model.table import TableSpec
from hbase_tables.model.typed import typed


def stored_tables(wanted: Wanted) -> Iterator[TableSpec]:
    """Those of Phoenix have their descriptor, and no split."""
    yield from (spec for spec in wanted.tables.values() if not spec.dropped)
    for spec in wanted.phoenix.values():
        if relation := spec.table:
            table = spec.storage.table(relation.families())
            yield TableSpec(name=spec.name, table=table, silenced=spec.silenced, source=spec.source)


def family_path(spec: TableSpec, family: str, attribute: str) -> Path:
    """Phoenix also takes a family's attribute on the table, and folds its name to upper case."""
    names = (name for name in typed(spec, "families") or () if family in (name, name.upper(), name.strip('"')))
    own = ("families", family if typed(spec, "families", family) else next(names, family), attribute)
    return (attribute,) if typed(spec, *own) is None and typed(spec, attribute) is not None else own
