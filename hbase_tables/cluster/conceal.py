"""Takes secrets out of live state before anything plans with it, or shows it."""

from collections.abc import Mapping
from dataclasses import replace

from hbase_tables.model import secrets
from hbase_tables.model.state import Live, Wanted
from hbase_tables.model.table import Table


def conceal(live: Live, wanted: Wanted, environment: Mapping[str, str]) -> Live:
    """Where a spec has a secret, the live value becomes its mark if they are equal, and else is hidden."""

    def hide(values: Mapping[str, str], declared: Mapping[str, str]) -> dict[str, str]:
        marks = {key: mark for key, mark in declared.items() if "\0" in mark}
        # Revealing each one also finds a missing variable before anything changes.
        equal = {key for key, mark in marks.items() if secrets.reveal(mark, environment) == values.get(key)}
        return {
            key: value if key not in marks else marks[key] if key in equal else secrets.HIDDEN
            for key, value in values.items()
        }

    def hide_table(table: Table, declared: Table) -> Table:
        families, coprocessors = dict(table.families), dict(table.coprocessors)
        for name, spec in declared.families.items():
            family = families.get(name, replace(spec, configuration={}, metadata={}))
            hidden = (hide(family.configuration, spec.settings), hide(family.metadata, spec.settings))
            if name in families:
                families[name] = replace(family, configuration=hidden[0], metadata=hidden[1])
        for name, coprocessor in declared.coprocessors.items():
            properties = hide(coprocessors[name].properties if name in coprocessors else {}, coprocessor.properties)
            if name in coprocessors:
                coprocessors[name] = replace(coprocessors[name], properties=properties)
        settings = hide(table.settings, declared.settings)
        return replace(table, families=families, settings=settings, coprocessors=coprocessors)

    namespaces, tables = dict(live.namespaces), dict(live.tables)
    for name, namespace in wanted.namespaces.items():
        configuration = hide(namespaces.get(name, {}), namespace.configuration)
        if name in namespaces:
            namespaces[name] = configuration
    for name, spec in wanted.tables.items():
        table = hide_table(tables[name].table if name in tables else Table(), spec.table)
        if name in tables:
            tables[name] = replace(tables[name], table=table)
    return replace(live, namespaces=namespaces, tables=tables)
