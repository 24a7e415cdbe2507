"""Phoenix's row keys: how columns are joined, the salt byte, and the padding of split points."""

from collections.abc import Sequence
from typing import NamedTuple

from hbase_tables.keys.phoenix_types import DataType, encode
from hbase_tables.problems import BadValue

_INVERTED = bytes(range(255, -1, -1))


class Slot(NamedTuple):
    """One column of a row key."""

    type: DataType
    descending: bool = False

    def encode(self, text: str) -> bytes:
        return self.ordered(encode(self.type, text))

    def ordered(self, ascending: bytes) -> bytes:
        return ascending.translate(_INVERTED) if self.descending else ascending


def row_key(slots: Sequence[Slot], values: Sequence[str | None], salt_buckets: int = 0) -> bytes:
    """The key of the row with these values. None, empty text and a missing value are NULL."""
    if len(values) > len(slots):
        raise BadValue(f"there are {len(values)} values for a key of {len(slots)} columns")
    given = [*values, *[None] * (len(slots) - len(values))]
    key = ending = b""
    for slot, text in zip(slots, given, strict=True):
        separator = b"\0\x01" if slot.type.base == "VARBINARY_ENCODED" else b"\0"
        if text:
            key += ending + slot.encode(text)
            ending = b"" if slot.type.width else slot.ordered(separator)
        elif slot.type.width:
            raise BadValue(f"the key's column of {slot.type} has no value", "Give one for each key column.")
        else:
            ending += separator
    # Trailing NULLs are left out with their separators, but the closing one of a DESC column stays.
    key += ending[: 2 if ending.startswith(b"\xff\xfe") else ending.startswith(b"\xff")]
    if not key:
        raise BadValue("a row key cannot be all NULL")
    return bytes([salt_byte(key, salt_buckets)]) + key if salt_buckets else key


def salt_byte(key: bytes, buckets: int) -> int:
    """The bucket of a row key, which is given without its salt."""
    code = 1
    # Java's bytes and ints are signed.
    for byte in memoryview(key).cast("b"):
        code = (31 * code + byte + 2**31) % 2**32 - 2**31
    return abs(code) % buckets


def padded(point: bytes, slots: Sequence[Slot], salted: bool = False) -> bytes:
    """The region boundary that Phoenix makes of a split point: zeros fill the columns that it leaves out."""
    offset = int(salted)
    for index, slot in enumerate(slots):
        rest = sum(later.type.width or 1 for later in slots[index + 1 :])
        if slot.type.width:
            offset += slot.type.width
        elif not rest:
            break
        else:
            offset = point.find(0, offset) + 1 or len(point) + 1
        if offset > len(point):
            return point.ljust(offset + rest, b"\0")
    return point
