"""The share of keys that each region gets, as far as a description of the key tells."""

import itertools
import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hbase_tables.keys.algorithms import DECIMAL, HEX, UNIFORM, EvenSplit
from hbase_tables.keys.row_key import Part, RowKey

_ALPHABETS = {"hex": b"0123456789abcdef", "digits": b"0123456789", "bytes": bytes(range(256))}
_KINDS = {HEX: "hex", DECIMAL: "digits", UNIFORM: "bytes"}
_MOST_POSITIONS = 300
"""Bytes past these are taken as unknown, so that the numbers stay small."""


class Share(NamedTuple):
    """The two differ where a boundary falls inside a part of the key whose spread is unknown."""

    least: float
    most: float

    @property
    def value(self) -> float | None:
        return (self.least + self.most) / 2 if self.most - self.least <= max(self.most / 50, 1e-4) else None


@dataclass(frozen=True)
class KeySpace:
    alphabets: tuple[bytes, ...]
    """For each leading byte of a key, its equally likely values in order."""
    complete: bool = False
    """The key ends there."""
    bounds: tuple[bytes, bytes] | None = None
    """The lowest and the highest key."""

    @classmethod
    def of(cls, row_key: RowKey) -> "KeySpace":
        positions = list(itertools.islice(_positions(row_key), _MOST_POSITIONS + 1))
        known = tuple(itertools.takewhile(bool, positions[:_MOST_POSITIONS]))
        return cls(known, len(known) == len(positions))

    @classmethod
    def salted(cls, buckets: int) -> "KeySpace":
        return cls((bytes(range(buckets)),))

    @classmethod
    def assumed_by(cls, even: EvenSplit) -> "KeySpace":
        algorithm, (first, _, width) = even.algorithm, even.grid()
        last = algorithm.number(even.last or algorithm.last, width)
        bounds = (algorithm.key(first, width), algorithm.key(last, width))
        return cls((_ALPHABETS[_KINDS[algorithm]],) * width, True, bounds)

    def shares(self, points: Sequence[bytes]) -> list[Share]:
        """For each of the regions that sorted `points` make."""
        longest = max(map(len, (b"", *points, *(self.bounds or ()))))
        if longest < len(self.alphabets):
            # No point looks further into the key.
            return KeySpace(self.alphabets[:longest], bounds=self.bounds).shares(points)
        low, high = 0, math.prod(map(len, self.alphabets))
        if self.bounds:
            low, high = self._rank(self.bounds[0])[0], self._rank(self.bounds[1])[0] + 1
        ranks = [[min(max(rank, low), high) for rank in self._rank(point)] for point in points]
        edges = [[low, low], *ranks, [high, high]]
        return [
            Share(max(end[0] - start[1], 0) / (high - low), _fraction(end[1] - start[0], high - low))
            for start, end in itertools.pairwise(edges)
        ]

    def _rank(self, point: bytes) -> tuple[int, int]:
        """How many of the possible prefixes surely sort below `point`, and how many may."""
        below, tied = 0, True
        for index, alphabet in enumerate(self.alphabets):
            below *= len(alphabet)
            if tied := tied and index < len(point):
                place = bisect_left(alphabet, point[index])
                below += place
                tied = place < len(alphabet) and alphabet[place] == point[index]
        if not tied or len(point) == len(self.alphabets):
            return below, below
        if self.complete:
            return below + 1, below + 1
        # Phoenix pads its points with zero bytes, and no key is below those.
        return below, below + any(point[len(self.alphabets) :])


def _fraction(count: int, total: int) -> float:
    """Zero only if `count` is."""
    return max(count / total, math.ulp(0)) if count else 0.0


def _positions(row_key: RowKey) -> Iterator[bytes]:
    """Empty where the spread is unknown."""
    for part in row_key.parts:
        if not isinstance(part, Part):
            yield from (bytes([byte]) for byte in part)
        elif part.kind == "salt":
            yield bytes(range(part.size or 0))
        else:
            yield from itertools.repeat(_ALPHABETS.get(part.kind, b""), part.size or 1)
