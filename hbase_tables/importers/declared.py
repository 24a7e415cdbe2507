"""Objects that already have a spec are left alone."""

import re
from typing import Any

from hbase_tables.importers.findings import Findings
from hbase_tables.model.declaration import Key, Kind
from hbase_tables.model.names import namespace_of
from hbase_tables.spec.specs import Specs


def declared_keys(specs: Specs) -> set[Key]:
    """On any cluster: a second spec would collide there. Refuses specs with mistakes, which could hide one."""
    keys: set[Key] = set()
    for name in specs.cluster_names:
        wanted = specs.wanted(name)
        implied = {id(table.source) for table in wanted.tables.values()}
        keys.update(
            it.key for it in wanted.declarations() if it.kind is not Kind.NAMESPACE or id(it.source) not in implied
        )
    specs.report.refuse_errors()
    return keys


def leave_declared(findings: Findings, declared: set[Key]) -> int:
    """Returns how many there were. A namespace that its tables imply, and that has no settings, needs no entry."""
    used = {
        namespace_of(name) for name in (*findings.tables, *(key.name for key in declared if key.kind is Kind.TABLE))
    }
    for name, namespace in list(findings.namespaces.items()):
        if name in used and not (namespace.configuration or namespace.description):
            del findings.namespaces[name]
    sections: list[dict[str, Any]] = [findings.namespaces, findings.tables, findings.phoenix, findings.sites]
    by_kind = dict(zip(Kind, sections, strict=True))
    present = [key for key in declared if key.name in by_kind[key.kind]]
    for kind, name in sorted(present):
        del by_kind[kind][name]
        if kind is Kind.SITE:
            findings.warn(None, f"the site file {name} has a spec already", "To add another, rename its XML file.")
    return len(present)


def declared_variables(specs: Specs) -> set[str]:
    """The environment variables that hold the specs' secrets, or may."""
    texts = {it.name.at.file.name: it.name.at.file.text for section in specs.definitions.values() for it in section}
    return {name for text in texts.values() for name in re.findall(r"(?i)\benv['\"]?:\s*['\"]?(\w+)", text)}
