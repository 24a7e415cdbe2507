"""What the cluster's `hbase` version lacks."""

from collections.abc import Iterator, Mapping

from hbase_tables.lint.rule import Rule
from hbase_tables.lint.stored import family_path, stored_tables
from hbase_tables.model.attributes import CODECS, FAMILY_ATTRIBUTES, TABLE_ATTRIBUTES, Attribute
from hbase_tables.model.declaration import Path
from hbase_tables.model.state import Wanted
from hbase_tables.model.table import TableSpec
from hbase_tables.problems import Problem, Severity

ATTRIBUTE = Rule(
    "version/attribute",
    Severity.WARNING,
    "The cluster's `hbase` version does not have this attribute. It is stored, and does nothing.",
)
CODEC = Rule("version/codec", Severity.ERROR, "The cluster's `hbase` version does not have this codec. It is refused.")
RULES = (ATTRIBUTE, CODEC)

_CODECS_SINCE = {"LZMA": "2.5", "BROTLI": "2.5"}


def check(wanted: Wanted) -> Iterator[Problem]:
    if not (version := wanted.cluster.hbase):
        return
    for spec in stored_tables(wanted):
        yield from _lacking(spec, None, spec.table.attributes, TABLE_ATTRIBUTES, version)
        for name, family in spec.table.families.items():
            yield from _lacking(spec, name, family.attributes, FAMILY_ATTRIBUTES, version)


def _lacking(
    spec: TableSpec, family: str | None, values: Mapping[str, str], rows: Mapping[str, Attribute], version: str
) -> Iterator[Problem]:
    for key, value in values.items():
        row = rows[key]
        if _before(version, row.since) or (row.until and not _before(version, row.until)):
            history = f"came in {row.since}" if _before(version, row.since) else f"went in {row.until}"
            consequence = f"{row.name} does nothing on HBase {version}: it {history}"
            yield from ATTRIBUTE.found(
                spec, _path(spec, family, row), consequence, "Delete it, or move it to `overrides`."
            )
        elif row.type is CODECS and value in _CODECS_SINCE and _before(version, _CODECS_SINCE[value]):
            consequence = f"HBase {version} refuses {value}, which came in {_CODECS_SINCE[value]}"
            yield from CODEC.found(
                spec, _path(spec, family, row), consequence, "Use another codec, such as ZSTD or GZ."
            )


def _path(spec: TableSpec, family: str | None, row: Attribute) -> Path:
    return (row.name,) if family is None else family_path(spec, family, row.name)


def _before(version: str, other: str) -> bool:
    """The attribute table starts at 2.4, so older versions count as that."""
    return max(_numbers(version), [2, 4]) < _numbers(other)


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]
