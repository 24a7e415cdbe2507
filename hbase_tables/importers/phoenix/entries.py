"""The replayed catalog as entries of `phoenix`, by way of the code that describes a live one."""

from dataclasses import replace
from typing import Any

from hbase_tables.importers.findings import Entry
from hbase_tables.importers.phoenix.catalog import Catalog, Draft
from hbase_tables.importers.phoenix.splits import as_value
from hbase_tables.keys.escape import show_key
from hbase_tables.model import phoenix
from hbase_tables.model.phoenix.names import ColumnName
from hbase_tables.model.phoenix.objects import Relation
from hbase_tables.model.phoenix.options import OF_VIEWS
from hbase_tables.model.state import Live
from hbase_tables.model.table import LiveTable
from hbase_tables.spec.phoenix.describe import describe_relation


def add_entries(catalog: Catalog) -> None:
    findings = catalog.findings
    for name, draft in catalog.drafts.items():
        if not draft.faithful:
            findings.leave_out(draft.at, str(name), "not all that is done to it can be imported")
            continue
        findings.phoenix[str(name)] = Entry({"description": draft.description, **_body(draft, catalog)}, draft.at)
        for table in (name.physical(False), name.physical(True)):
            if not draft.relation.is_view and table in findings.tables:
                del findings.tables[table]
                message = f"Phoenix takes over the HBase table {table}, whose own settings are not imported"
                findings.report.error(draft.at, message, "Import it from the cluster.")
    for name, (body, statement) in catalog.sequences.items():
        findings.phoenix[str(name)] = Entry({"description": statement.description, "sequence": body}, statement.at())


def relation_body(relation: Relation, live: Live) -> dict[str, Any]:
    body = describe_relation(relation, live)
    if "split" in body:
        points = zip(live.tables[relation.physical].boundaries, body["split"]["keys"], strict=True)
        body["split"]["keys"] = [as_value(boundary, relation.slots) or shown for boundary, shown in points]
    return body


def _body(draft: Draft, catalog: Catalog) -> dict[str, Any]:
    # The name in quotes maps the right HBase table, with namespace mapping or without.
    name = draft.relation.name
    relation = replace(draft.relation, physical=f'"{name.schema}"."{name.name}"' if name.schema else name.name)
    tables = {index: LiveTable(descriptor.table()) for index, descriptor in draft.index_descriptors.items()}
    tables[relation.physical] = LiveTable(draft.descriptor.table(), tuple(point.key for point in draft.points))
    lineage = catalog.lineage(relation)
    # A live catalog has the whole key of an index, and the options that a view takes from its parent.
    indexes = {key: replace(index, key=lineage.full_key(index)) for key, index in relation.indexes.items()}
    relations, inherited = {}, dict[str, str]()
    for it in (*lineage.relations[:-1], replace(relation, indexes=indexes)):
        relations[it.name] = replace(it, options={**inherited, **it.options})
        inherited |= {key: it.options[key] for key in OF_VIEWS if key in it.options}
    body = relation_body(relations[name], Live(tables=tables, phoenix=phoenix.Catalog(relations=relations)))
    for index, point in enumerate(draft.points if "split" in body else ()):
        if point.value is not None and point.is_value_of(relation.slots[0]):
            body["split"]["keys"][index] = show_key(point.value.encode())
    if "columns" in body and len(lines := body["columns"].splitlines()) == len(relation.columns):
        remarks = (draft.remarks.get(ColumnName("", column.name.name)) for column in relation.columns)
        body["columns"] = "".join(
            f"{line}  -- {it}\n" if it else f"{line}\n" for line, it in zip(lines, remarks, strict=True)
        )
    return body
