"""What a table's `row_key` says of its hot spots and its size."""

import itertools
from collections.abc import Iterator

from hbase_tables.keys.escape import MAX_KEY_LENGTH
from hbase_tables.keys.row_key import Part, RowKey
from hbase_tables.lint.rule import Rule
from hbase_tables.model.state import Wanted
from hbase_tables.model.table import TableSpec
from hbase_tables.problems import Problem, Severity

HOT_SPOT = Rule(
    "row-key/hot-spot",
    Severity.WARNING,
    "The key starts with a timestamp or a counter, or that of an unsalted Phoenix table with a date or a time. "
    "New rows are neighbours, so one region takes every insert, however the table is split.",
)
LONG = Rule(
    "row-key/long",
    Severity.WARNING,
    "The key has over 100 bytes. Every cell and every index entry repeats it, on disk and in memory.",
)
TOO_LONG = Rule("row-key/too-long", Severity.ERROR, f"The key has over {MAX_KEY_LENGTH:,} bytes. Every write fails.")
FIXED_LENGTH = Rule(
    "row-key/fixed-length",
    Severity.NOTE,
    "A counter has no length, so 10 may sort before 9. Or text with no length runs into the next part, so "
    "different values can give one key.",
)
RULES = (HOT_SPOT, LONG, TOO_LONG, FIXED_LENGTH)

_SEQUENTIAL = ("timestamp", "reverse_timestamp", "counter")
_AT = ("row_key",)


def check(wanted: Wanted) -> Iterator[Problem]:
    for spec in wanted.tables.values():
        if spec.row_key:
            yield from _hot_spot(spec, spec.row_key)
            yield from _length(spec, spec.row_key)
            yield from _fixed_length(spec, spec.row_key)
    for phoenix in wanted.phoenix.values():
        if (table := phoenix.table) and table.key and not table.salt_buckets:
            lead = table.key[0]
            if lead.row_timestamp or table.slots[0].type.form == "time":
                consequence = f"the key starts with the time {lead.expression.text}, so one region takes every new row"
                remedy = "For a new table, add salt_buckets, or start the key with another column."
                yield from HOT_SPOT.found(phoenix, ("primary_key",), consequence, remedy)


def _hot_spot(spec: TableSpec, key: RowKey) -> Iterator[Problem]:
    lead = next(part for part in key.parts if isinstance(part, Part))
    if lead.kind in _SEQUENTIAL:
        consequence = f"the key starts with a {lead.kind.replace('_', ' ')}, so one region takes every new row"
        remedy = "Start it with a hash or a salt, such as {hash:hex(4)} or {salt:salt(16)}."
        yield from HOT_SPOT.found(spec, _AT, consequence, remedy)


def _length(spec: TableSpec, key: RowKey) -> Iterator[Problem]:
    least = sum(
        len(part) if isinstance(part, bytes) else 1 if part.kind == "salt" else part.size or 0 for part in key.parts
    )
    remedy = "Hash its long parts, and keep their values in a column."
    if least > MAX_KEY_LENGTH:
        consequence = f"the key has {least:,} bytes, and HBase refuses a row with over {MAX_KEY_LENGTH:,}"
        yield from TOO_LONG.found(spec, _AT, consequence, remedy)
    elif least > 100:
        yield from LONG.found(spec, _AT, f"the key has {least:,} bytes or more, and every cell stores it", remedy)


def _fixed_length(spec: TableSpec, key: RowKey) -> Iterator[Problem]:
    for part, following in itertools.pairwise((*key.parts, b"")):
        if not isinstance(part, Part) or part.size:
            continue
        if part.kind == "counter":
            consequence = f"{part.name} has no fixed length, and as text 10 sorts before 9"
            remedy = f"Pad it with zeros or store it big-endian, and say so:  {{{part.name}:counter(8)}}"
            yield from FIXED_LENGTH.found(spec, _AT, consequence, remedy)
        elif part.kind == "text" and isinstance(following, Part):
            consequence = f"{part.name} has no fixed length, so a scan for one value also finds longer ones"
            yield from FIXED_LENGTH.found(spec, _AT, consequence, "Give it a length, or put a separator after it.")
