"""Takes secrets out of live state before anything plans with it, or shows it."""

from collections.abc import Mapping
from dataclasses import replace

from hbase_tables.model import secrets
from hbase_tables.model.state import Live, Wanted
from hbase_tables.model.table import Family, Table
from hbase_tables.problems import Failure, Refusal


def conceal(live: Live, wanted: Wanted, environment: Mapping[str, str]) -> Live:
    """In the free-form maps of wanted objects, a value that equals a spec's secret becomes its mark.

    One that differs from the spec is hidden unless it is plainly harmless: an earlier spec may have had it
    as a secret, whatever its key.
    """

    def hide(values: Mapping[str, str], declared: Mapping[str, str]) -> dict[str, str]:
        def shown(key: str, value: str) -> str:
            spec = declared.get(key, "")
            if spec and secrets.reveal(spec, environment) == value:
                return spec
            return value if secrets.is_harmless(key, value) and not secrets.variables(spec) else secrets.HIDDEN

        return {key: shown(key, value) for key, value in values.items()}

    def hide_table(table: Table, spec: Table) -> Table:
        families, coprocessors = {}, {}
        for name, family in table.families.items():
            declared = spec.families.get(name, Family()).settings
            families[name] = Family(
                family.attributes, hide(family.configuration, declared), hide(family.metadata, declared)
            )
        for name, coprocessor in table.coprocessors.items():
            properties = spec.coprocessors[name].properties if name in spec.coprocessors else {}
            hidden = replace(coprocessor, properties=hide(coprocessor.properties, properties))
            coprocessors[name] = coprocessor if coprocessor.is_phoenix else hidden
        settings = hide(table.settings, spec.settings)
        return replace(table, families=families, settings=settings, coprocessors=coprocessors)

    _require_variables(wanted, environment)
    namespaces, tables = dict(live.namespaces), dict(live.tables)
    for name in wanted.namespaces.keys() & namespaces.keys():
        declared = wanted.namespaces[name].configuration
        namespaces[name] = {**namespaces[name], **hide(_only(namespaces[name], declared), declared)}
    for name in wanted.tables.keys() & tables.keys():
        tables[name] = replace(tables[name], table=hide_table(tables[name].table, wanted.tables[name].table))
    return replace(live, namespaces=namespaces, tables=tables)


def _require_variables(wanted: Wanted, environment: Mapping[str, str]) -> None:
    """Also those of objects that do not exist yet, so that a missing one is found before anything changes."""
    uses = [(spec, value) for spec in wanted.tables.values() for value in spec.free_form_values()]
    missing = {}
    for declaration, value in [
        *uses,
        *((it, v) for it in wanted.namespaces.values() for v in it.configuration.values()),
    ]:
        try:
            secrets.reveal(value, environment)
        except Failure as failure:
            missing[str(failure)] = replace(failure.problems[0], at=declaration.source.at())
    if missing:
        raise Refusal(missing.values())


def _only(values: Mapping[str, str], keys: Mapping[str, str]) -> dict[str, str]:
    return {key: value for key, value in values.items() if key in keys}
