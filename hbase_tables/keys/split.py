"""Where a table's regions should begin."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

from hbase_tables.keys.algorithms import EvenSplit


@dataclass(frozen=True)
class CustomSplit:
    """A user's own SplitAlgorithm class. Only the cluster can compute its points."""

    class_name: str
    regions: int


@dataclass(frozen=True)
class Split:
    even: EvenSplit | None = None
    keys: tuple[bytes, ...] = ()
    """Points given one by one, in order."""
    custom: CustomSplit | None = None
    enforce: bool = False

    def points(self) -> list[bytes]:
        return sorted({*self.even.points(), *self.keys}) if self.even else list(self.keys)

    @property
    def regions(self) -> int:
        if self.custom:
            return self.custom.regions
        return self.even.regions if self.even and not self.keys else len(self.points()) + 1

    def missing(self, boundaries: Sequence[bytes]) -> list[bytes]:
        """The points that sorted `boundaries` lack. A computed point may be off by 1% of a region."""
        present = set(boundaries)
        missing = {key for key in self.keys if key not in present}
        if self.even and not present.issuperset(points := self.even.points()):
            for point, (low, high) in zip(points, self.even.windows(), strict=True):
                index = bisect_left(boundaries, low)
                if index == len(boundaries) or boundaries[index] > high:
                    missing.add(point)
        return sorted(missing)
