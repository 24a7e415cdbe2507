"""`SPLIT ON`. Phoenix encodes each value by its own type, whatever the key column's."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from hbase_tables.keys.phoenix_rows import Slot, padded
from hbase_tables.keys.phoenix_types import DataType
from hbase_tables.model.phoenix.grammar import read_type
from hbase_tables.model.phoenix.tokens import Cursor, SqlError
from hbase_tables.problems import BadValue

_HEX = re.compile(r"(?:[0-9A-Fa-f]{2})+")
_UNKNOWN = "of SPLIT ON, only strings, numbers, CAST, x'..' and DECODE(.., 'HEX') can be imported"


class Point(NamedTuple):
    key: bytes
    value: str | None
    """As it was typed, unless that was as bytes."""

    def is_value_of(self, column: Slot) -> bool:
        """Whether it cuts the key where its value says."""
        if self.value is None:
            return False
        if column.type.form in ("text", "binary"):
            return not column.descending and self.key == self.value.encode()
        with suppress(BadValue):
            return column.encode(self.value) == self.key
        return False


def read_points(cursor: Cursor) -> list[Point]:
    if not cursor.accept("SPLIT", "ON"):
        return []
    cursor.expect("(")
    points = [_point(cursor)]
    while cursor.accept(","):
        points.append(_point(cursor))
    cursor.expect(")")
    return sorted({point.key: point for point in points}.values(), key=lambda point: point.key)


def as_value(boundary: bytes, slots: Sequence[Slot]) -> str | None:
    """The whole number at which a boundary cuts the first key column, if it is exactly one."""
    first = slots[0]
    if first.type.form != "integer" or not (width := first.type.width) or len(boundary) < width:
        return None
    number = int.from_bytes(first.ordered(boundary[:width]))
    text = str(number if first.type.base.startswith("UNSIGNED") else number - (1 << 8 * width - 1))
    with suppress(BadValue):
        return text if boundary in (first.encode(text), padded(first.encode(text), slots)) else None
    return None


def _point(cursor: Cursor) -> Point:
    start = cursor.peek().start
    if cursor.accept("DECODE", "("):
        digits = cursor.take()
        cursor.expect(",")
        encoding = cursor.take()
        cursor.expect(")")
        if digits.kind == "string" and encoding.value.upper() == "HEX" and _HEX.fullmatch(digits.value):
            return Point(bytes.fromhex(digits.value), None)
    elif cursor.accept("CAST", "("):
        value = _literal(cursor).value
        cursor.expect("AS")
        kind = read_type(cursor)
        cursor.expect(")")
        if value is not None and kind.form in ("integer", "float", "decimal"):
            return Point(Slot(kind, False).encode(value), value)
    else:
        return _literal(cursor)
    raise SqlError(start, _UNKNOWN)


def _literal(cursor: Cursor) -> Point:
    sign, token = "-" * cursor.accept("-"), cursor.take()
    digits = token.value[2:-1].replace(" ", "")
    if token.kind == "string" and token.value and not sign:
        return Point(token.value.encode(errors="surrogateescape"), token.value)
    if token.kind == "hex" and token.value.startswith("X") and not sign and _HEX.fullmatch(digits):
        return Point(bytes.fromhex(digits), None)
    if token.kind == "number" and len(token.value) < 40 and "E" not in token.value:
        text = sign + token.value
        for base in ("INTEGER", "BIGINT", "DECIMAL")[0 if token.value.isdecimal() else 2 :]:
            with suppress(BadValue):
                return Point(Slot(DataType(base), False).encode(text), text)
    raise SqlError(token.start, _UNKNOWN)
