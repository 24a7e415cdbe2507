"""Split points in the shortest form that gives exactly those points."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from hbase_tables.keys.algorithms import ALGORITHMS, EvenSplit, salt_points
from hbase_tables.keys.escape import show_key
from hbase_tables.keys.split import Split
from hbase_tables.model.values import LONG_MAX
from hbase_tables.problems import BadValue

MOST_LISTED = 16
"""More points than this go in a file of their own."""
_FEWEST_STEPPED = 4
_LONGEST_STEPPED = 60

SideFile = Callable[[str], str]
"""Takes a file's text, and gives its path from the spec."""


def split_body(split: Split, side_file: SideFile) -> dict[str, Any]:
    if split.custom:
        return {"algorithm": split.custom.class_name, "regions": str(split.regions)}
    if not (points := split.points()):
        return {}
    if (even := split.even) and (even.first or even.last) and not split.keys:
        bounds = {end: _spelling(key) for end, key in (("first", even.first), ("last", even.last)) if key}
        return {"algorithm": even.algorithm.name, "regions": str(even.regions), **bounds}
    return _by_algorithm(points) or _salted(points) or _stepped(points, _counted) or _listed(points, side_file)


def values_body(points: Sequence[bytes], side_file: SideFile) -> dict[str, Any]:
    """For Phoenix, where text is a value of the first key column. The forms that stand for bytes will not do."""
    return _stepped(points, lambda _: None) or _listed(points, side_file)


def _listed(points: Sequence[bytes], side_file: SideFile) -> dict[str, Any]:
    if len(points) > MOST_LISTED:
        return {"file": side_file("".join(f"{_line(point)}\n" for point in points))}
    return {"keys": [_spelling(point) for point in points]}


def _spelling(key: bytes) -> str:
    text = key.decode(errors="replace")
    wordy = re.fullmatch(r"[\w .,:/@#|-]*", text) and text.isprintable()
    return text if wordy else show_key(key).replace("{{", "\\x7B\\x7B")


def _line(key: bytes) -> str:
    return re.sub(r"^[# ]| $", lambda found: f"\\x{ord(found[0]):02X}", _spelling(key))


def _by_algorithm(points: Sequence[bytes]) -> dict[str, Any] | None:
    """A few other points, such as those of regions that have split since, go under `also`."""
    for algorithm in ALGORITHMS.values():
        width = len(algorithm.last)
        size = algorithm.number(algorithm.last, width) + 1
        counts = {len(points) + 1}
        for point in points[: MOST_LISTED + 1]:
            try:
                step = algorithm.number(point, width) if len(point) == width else 0
            except BadValue:
                continue
            if step and size // step > max(_FEWEST_STEPPED - 1, len(points) / 2, len(points) - MOST_LISTED):
                counts.add(size // step)
        present = set(points)
        for regions in sorted((count for count in counts if count <= len(points) + 1), reverse=True):
            if algorithm.key(size // regions, width) not in present:
                continue
            if present.issuperset(even := EvenSplit(algorithm, regions).points()):
                also = [_spelling(point) for point in sorted(present.difference(even))]
                return {"algorithm": algorithm.name, "regions": str(regions)} | ({"also": also} if also else {})
    return None


def _salted(points: Sequence[bytes]) -> dict[str, Any] | None:
    salted = 1 < len(points) < 256 and list(points) == salt_points(len(points) + 1)
    return {"salt_buckets": str(len(points) + 1)} if salted else None


def _stepped(
    points: Sequence[bytes], otherwise: Callable[[Sequence[bytes]], dict[str, str] | None]
) -> dict[str, Any] | None:
    if len(points) < _FEWEST_STEPPED or max(map(len, points)) > _LONGEST_STEPPED:
        return None
    for conversion, digits in (("d", b"0123456789"), ("x", b"0123456789abcdef"), ("X", b"0123456789ABCDEF")):
        if form := _formatted(points, conversion, digits):
            return {"range": form}
    form = otherwise(points)
    return {"range": form} if form else None


def _formatted(points: Sequence[bytes], conversion: str, digits: bytes) -> dict[str, str] | None:
    # Letters before the number are more likely part of a word than hex digits that never change.
    prefix = _common_start(points).rstrip(b"0123456789")
    suffix = _common_start([point[len(prefix) :][::-1] for point in points])[::-1].lstrip(digits)
    middles = [point[len(prefix) : len(point) - len(suffix)] for point in points]
    if not all(middle and not middle.strip(digits) for middle in middles) or b"".join(middles).isalpha():
        return None
    numbers = sorted(int(middle, len(digits)) for middle in middles)
    width = min(map(len, middles))
    number = f"%0{width}{conversion}" if len(f"%{conversion}" % numbers[0]) < width else f"%{conversion}"
    form = _bounds(numbers)
    if not form or {(number % it).encode() for it in numbers} != set(middles):
        return None
    pattern = _spelling(prefix).replace("%", "%%") + number + _spelling(suffix).replace("%", "%%")
    return form if pattern == "%d" else form | {"format": pattern}


def _common_start(keys: Sequence[bytes]) -> bytes:
    low, high = min(keys), max(keys)
    return low[: next((index for index, byte in enumerate(low) if byte != high[index]), len(low))]


def _counted(points: Sequence[bytes]) -> dict[str, str] | None:
    length = len(points[0])
    width = max(len(point.rstrip(b"\0")) for point in points)
    if width > 8 or any(len(point) != length for point in points) or all(point.isalnum() for point in points):
        return None
    form = _bounds([int.from_bytes(point[:width]) for point in points])
    return form and form | {"bytes": str(width)} | ({"pad": str(length)} if length > width else {})


def _bounds(numbers: list[int]) -> dict[str, str] | None:
    step = numbers[1] - numbers[0]
    if not 0 < step <= LONG_MAX or numbers[-1] > 2 * LONG_MAX:
        return None
    if any(number != numbers[0] + index * step for index, number in enumerate(numbers)):
        return None
    return {"from": str(numbers[0]), "to": str(numbers[-1])} | ({"step": str(step)} if step > 1 else {})
