"""Split points that a live table lacks: added with `enforce`, and otherwise only noted."""

from collections.abc import Iterator, Mapping

from hbase_tables.keys.escape import show_key
from hbase_tables.model import site_keys
from hbase_tables.model.split_policy import effective_policy
from hbase_tables.model.table import LiveTable, Table, TableSpec
from hbase_tables.plan.result import Note
from hbase_tables.problems import Problem


def missing_points(spec: TableSpec, live: LiveTable) -> list[bytes]:
    return [] if spec.ignores("split") else spec.split.missing(live.boundaries)


def unreached_note(spec: TableSpec, missing: list[bytes]) -> Note:
    return Note(
        f"`split` applies when a table is created. The table lacks {len(missing)} of its "
        f"{spec.split.regions - 1} points, such as '{show_key(missing[0])}'. "
        "`enforce: true` adds them online, and `ignore: [split]` ends this note."
    )


def normalizer_merges(attributes: Mapping[str, str], site: Mapping[str, str]) -> bool:
    enabled = attributes.get("NORMALIZATION_ENABLED") or site.get(site_keys.NORMALIZATION, "").strip().lower()
    return enabled == "true" and attributes.get("MERGE_ENABLED") != "false"


def obstacles(spec: TableSpec, table: Table, site: Mapping[str, str]) -> Iterator[Problem]:
    """What would keep `enforce` from ever being done with this table."""

    def refuse(cause: str, remedy: str) -> Problem:
        at = spec.source.at("split", "enforce")
        return Problem(f"enforce cannot work on {spec.name}: {cause}", at, remedy, "split/enforce")

    policy = effective_policy(table, site, by_hand=True)
    if policy.never:
        cause = policy.name.value if policy.enabled else "split_enabled: false"
        remedy = "Use ConstantSizeRegionSplitPolicy with a large max_filesize, or delete enforce."
        yield refuse(f"HBase refuses every split under {cause}", remedy)
    if normalizer_merges(table.attributes, site):
        remedy = "Set normalization_enabled: false or merge_enabled: false, or delete enforce."
        yield refuse("the normalizer would merge its regions again", remedy)
    for point in spec.split.points() if policy.prefix_length or policy.delimiter else ():
        if (prefix := policy.cut(point)) != point:
            remedy = "Use points that are whole prefixes, or delete enforce."
            yield refuse(f"its prefix restriction cuts '{show_key(point)}' to '{show_key(prefix)}'", remedy)
            return
