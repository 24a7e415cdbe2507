"""`SPLIT ON`. Phoenix encodes each value by its own type, whatever the key column's."""

from contextlib import suppress
from typing import NamedTuple

from hbase_tables.keys.phoenix_rows import Slot
from hbase_tables.keys.phoenix_types import DataType
from hbase_tables.model.phoenix.tokens import Cursor, SqlError
from hbase_tables.problems import BadValue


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


def _point(cursor: Cursor) -> Point:
    sign, token = "-" * cursor.accept("-"), cursor.take()
    if token.kind == "string" and token.value and not sign:
        return Point(token.value.encode(errors="surrogateescape"), token.value)
    if token.kind == "hex" and token.value.startswith("X") and not sign:
        with suppress(ValueError):
            return Point(bytes.fromhex(token.value[2:-1].replace(" ", "")), None)
    if token.kind == "number" and len(token.value) < 40 and "E" not in token.value:
        text = sign + token.value
        for base in ("INTEGER", "BIGINT", "DECIMAL")[0 if token.value.isdecimal() else 2 :]:
            with suppress(BadValue):
                return Point(Slot(DataType(base), False).encode(text), text)
    raise SqlError(token.start, "only strings, numbers and x'..' can be imported from SPLIT ON")
