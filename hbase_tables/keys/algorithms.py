"""The split algorithms of HBase's RegionSplitter."""

import re
from dataclasses import dataclass

from hbase_tables.keys.escape import show_key
from hbase_tables.problems import BadValue

PACKAGE = "org.apache.hadoop.hbase.util.RegionSplitter$"


@dataclass(frozen=True)
class Algorithm:
    """Reads keys as numbers of a fixed width, and cuts the range between two of them evenly."""

    name: str
    radix: int
    first: bytes
    last: bytes

    def number(self, key: bytes, width: int) -> int:
        if self.radix == 256:
            return int.from_bytes(key.ljust(width, b"\0"))
        if not re.fullmatch(rb"[0-9a-fA-F]+" if self.radix == 16 else rb"[0-9]+", key):
            digits = "hex digits" if self.radix == 16 else "digits"
            raise BadValue(f"{self.name} takes bounds of {digits}, not '{show_key(key)}'")
        return int(key, self.radix)

    def key(self, number: int, width: int) -> bytes:
        if self.radix == 256:
            return number.to_bytes(width)
        return format(number, f"0{width}{'x' if self.radix == 16 else 'd'}").encode()


HEX = Algorithm("HexStringSplit", 16, b"00000000", b"ffffffff")
DECIMAL = Algorithm("DecimalStringSplit", 10, b"00000000", b"99999999")
UNIFORM = Algorithm("UniformSplit", 256, b"\x00" * 8, b"\xff" * 8)
ALGORITHMS = {algorithm.name: algorithm for algorithm in (HEX, DECIMAL, UNIFORM)}


@dataclass(frozen=True)
class EvenSplit:
    algorithm: Algorithm
    regions: int
    first: bytes | None = None
    last: bytes | None = None

    def points(self) -> list[bytes]:
        start, step, width = self.grid()
        return [self.algorithm.key(start + index * step, width) for index in range(1, self.regions)]

    def windows(self) -> list[tuple[bytes, bytes]]:
        """For each point, the lowest and highest keys within 1% of a region's width."""
        start, step, width = self.grid()
        key, slack = self.algorithm.key, step // 100
        numbers = (start + index * step for index in range(1, self.regions))
        return [(key(number - slack, width), key(number + slack, width)) for number in numbers]

    def grid(self) -> tuple[int, int, int]:
        """The first number, the step between points, and the width of a key."""
        algorithm = self.algorithm
        first = algorithm.first if self.first is None else self.first
        last = algorithm.last if self.last is None else self.last
        width = max(len(first), len(last)) if algorithm.radix == 256 else len(last)
        low, high = algorithm.number(first, width), algorithm.number(last, width)
        if low >= high:
            raise BadValue(f"first ('{show_key(first)}') must be below last ('{show_key(last)}')")
        while high - low + 1 < self.regions:
            if algorithm.radix != 256:
                raise BadValue(
                    f"there are only {high - low + 1} keys from first to last, for {self.regions} regions",
                    "Use fewer regions, or longer bounds.",
                )
            low, high, width = low << 8, high << 8, width + 1
        return low, (high - low + 1) // self.regions, width


def salt_points(buckets: int) -> list[bytes]:
    return [bytes([bucket]) for bucket in range(1, buckets)]
