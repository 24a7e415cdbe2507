"""Split points that a live table lacks: added with `enforce`, and otherwise only noted."""

from collections.abc import Iterator, Mapping

from hbase_tables.keys.escape import show_key
from hbase_tables.model import attributes as rows
from hbase_tables.model.table import LiveTable, Table, TableSpec
from hbase_tables.plan.result import Note
from hbase_tables.problems import Problem

SITE_POLICY = "hbase.regionserver.region.split.policy"
SITE_NORMALIZATION = "hbase.table.normalization.enabled"


def missing_points(spec: TableSpec, live: LiveTable) -> list[bytes]:
    return [] if spec.ignores("split") else spec.split.missing(live.boundaries)


def unreached_note(spec: TableSpec, missing: list[bytes]) -> Note:
    return Note(
        f"`split` applies when a table is created. The table lacks {len(missing)} of its "
        f"{spec.split.regions - 1} points, such as '{show_key(missing[0])}'. "
        "`enforce: true` adds them online, and `ignore: [split]` ends this note."
    )


def obstacles(spec: TableSpec, table: Table, site: Mapping[str, str]) -> Iterator[Problem]:
    """What would keep `enforce` from ever being done with this table."""

    def refuse(cause: str, remedy: str) -> Problem:
        at = spec.source.at("split", "enforce")
        return Problem(f"enforce cannot work on {spec.name}: {cause}", at, remedy, "split/enforce")

    settings = {**site, **table.settings}
    policy = rows.SPLIT_POLICIES.show(table.attributes.get("SPLIT_POLICY") or settings.get(SITE_POLICY, "").strip())
    normalized = table.attributes.get("NORMALIZATION_ENABLED") or site.get(SITE_NORMALIZATION, "").strip()
    if policy == "DisabledRegionSplitPolicy" or table.value("SPLIT_ENABLED") == "false":
        cause = policy if table.value("SPLIT_ENABLED") == "true" else "split_enabled: false"
        remedy = "Use ConstantSizeRegionSplitPolicy with a large max_filesize, or delete enforce."
        yield refuse(f"HBase refuses every split under {cause}", remedy)
    if normalized.lower() == "true" and table.value("MERGE_ENABLED") == "true":
        remedy = "Set normalization_enabled: false or merge_enabled: false, or delete enforce."
        yield refuse("the normalizer would merge its regions again", remedy)
    length, delimiter = _restriction(policy, settings)
    for point in spec.split.points() if length or delimiter else ():
        if (length and len(point) > length) or (delimiter and delimiter.encode() in point):
            limit = f"after {length} bytes" if length else f"at {delimiter!r}"
            remedy = "Use points that are whole prefixes, or delete enforce."
            yield refuse(f"its prefix restriction cuts '{show_key(point)}' {limit}", remedy)
            return


def _restriction(policy: str, settings: Mapping[str, str]) -> tuple[int, str]:
    kind = settings.get(rows.RESTRICTION_TYPE)
    length = delimiter = ""
    if kind == "KeyPrefix" or policy == "KeyPrefixRegionSplitPolicy":
        length = settings.get(rows.RESTRICTION_PREFIX_LENGTH if kind == "KeyPrefix" else rows.PREFIX_LENGTH, "")
    if kind == "DelimitedKeyPrefix" or policy == "DelimitedKeyPrefixRegionSplitPolicy":
        delimiter = settings.get(rows.RESTRICTION_DELIMITER if kind == "DelimitedKeyPrefix" else rows.DELIMITER, "")
    return int(length) if length.strip().isdecimal() else 0, delimiter
