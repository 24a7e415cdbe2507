"""A Phoenix table's `split`, whose points are values of the first key column."""

from dataclasses import replace

from hbase_tables.keys.phoenix_rows import Slot
from hbase_tables.keys.split import Split
from hbase_tables.model.phoenix.objects import Relation
from hbase_tables.problems import BadValue
from hbase_tables.spec import splits
from hbase_tables.spec.entry import Context, Entry


def build_split(table: Relation, entry: Entry, context: Context) -> Split:
    body = entry.body.get("split")
    if not body or (table.salt_buckets and "split" in entry.defaulted):
        return Split()
    with context.report.at(entry.at("split")):
        if table.salt_buckets:
            raise BadValue("a salted table has one region for each bucket, so it takes no split", "Keep one of them.")
        split = splits.build_split(entry, context)
        if split.custom:
            raise BadValue("Phoenix cannot split by a class of your own", "List its points under keys.")
        if "salt_buckets" in body or "bytes" in body.get("range", ()):
            return split
        first = table.slots[0]
        return replace(split, keys=tuple(sorted({_encoded(point, first) for point in split.keys})))
    return Split()


def _encoded(point: bytes, first: Slot) -> bytes:
    """A point that is not text was written with escapes, and is the row key's own bytes."""
    text = point.decode(errors="surrogateescape")
    if not text.isprintable():
        return point
    return first.ordered(point) if first.type.form in ("text", "binary") else first.encode(text)
