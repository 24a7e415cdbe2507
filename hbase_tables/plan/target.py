"""What a live table should become: its spec, but for the parts that are not ours to change."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from hbase_tables.model.attributes import SELF_ADDED, SPLIT_PARAMETERS
from hbase_tables.model.table import Family, Table, TableSpec

V = TypeVar("V")


def target_of(spec: TableSpec, live: Table) -> Table:
    wanted = spec.table

    def not_ours(key: str) -> bool:
        return (
            spec.ignores("configuration", key)
            or (key in SELF_ADDED and key not in wanted.settings)
            or (key in SPLIT_PARAMETERS and spec.ignores("split_policy"))
        )

    families = _overlay(live.families, wanted.families, lambda name: spec.ignores("families", name))
    for name in families.keys() & live.families.keys() & wanted.families.keys():
        families[name] = _family(spec, name, live.families[name])
    return Table(
        families,
        _overlay(live.attributes, wanted.attributes, lambda key: spec.ignores(key.lower())),
        _overlay(live.settings, wanted.settings, not_ours),
        _overlay(
            live.coprocessors,
            wanted.coprocessors,
            lambda name: (
                spec.ignores("coprocessors", name) or (name in live.coprocessors and live.coprocessors[name].is_phoenix)
            ),
        ),
    )


def _family(spec: TableSpec, name: str, live: Family) -> Family:
    wanted = spec.table.families[name]

    def not_ours(key: str) -> bool:
        return spec.ignores("families", name, "configuration", key) or (
            key in SELF_ADDED and key not in wanted.settings
        )

    return Family(
        _overlay(live.attributes, wanted.attributes, lambda key: spec.ignores("families", name, key.lower())),
        _overlay(live.configuration, wanted.configuration, not_ours),
        _overlay(live.metadata, wanted.metadata, not_ours),
    )


def _overlay(live: Mapping[str, V], wanted: Mapping[str, V], not_ours: Callable[[str], bool]) -> dict[str, V]:
    ours = {key: value for key, value in wanted.items() if not not_ours(key)}
    return ours | {key: value for key, value in live.items() if not_ours(key)}
