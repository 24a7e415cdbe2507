"""Real keys, counted by region in one pass, and the points that would divide them evenly."""

import itertools
import random
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

MOST_KEPT = 200_000
"""Every key is counted. Points are chosen from a random part of at most this many."""
_KEPT_BYTES = 256


@dataclass(frozen=True)
class Sample:
    counts: tuple[int, ...]
    """The keys in each region."""
    kept: Sequence[bytes]
    """Sorted."""

    @classmethod
    def of(cls, keys: Iterable[bytes], points: Sequence[bytes]) -> "Sample":
        counts, kept, rate = [0] * (len(points) + 1), [], 1.0
        chance = random.Random(0).random
        for key in keys:
            counts[bisect_right(points, key)] += 1
            if chance() < rate:
                kept.append(key[:_KEPT_BYTES])
                if len(kept) > MOST_KEPT:
                    kept, rate = [it for it in kept if chance() < 0.5], rate / 2
        return cls(tuple(counts), sorted(kept))

    def balanced(self, regions: int) -> list[bytes]:
        """Short points for this many regions, or for fewer if the keys are too few or too alike."""
        kept, points = self.kept, set()
        slack = len(kept) // regions // 100
        for number in range(1, regions):
            index = bisect_left(kept, kept[len(kept) * number // regions])
            if index:
                # Any point within 1% of a region will do, so take the shortest.
                before, after = kept[max(index - 1 - slack, 0)], kept[min(index + slack, len(kept) - 1)]
                points.add(next(after[:end] for end in itertools.count(1) if after[:end] > before))
        return sorted(points)

    def shares(self, points: Sequence[bytes]) -> list[float]:
        """What other points would give."""
        edges = [0, *(bisect_left(self.kept, point) for point in points), len(self.kept)]
        return [(end - start) / len(self.kept) for start, end in itertools.pairwise(edges)]
