"""What a reviewer is shown: plans for one or more clusters, and the problems of them all."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from hbase_tables.model.state import Wanted
from hbase_tables.plan.result import Plan
from hbase_tables.problems import Problem


@dataclass(frozen=True)
class Base:
    ref: str
    commit: str


@dataclass(frozen=True)
class Review:
    plans: tuple[Plan, ...] = ()
    problems: tuple[Problem, ...] = ()
    wanted: Mapping[str, Wanted] = field(default_factory=dict)
    """By cluster."""
    base: Base | None = None
    """None where the plans are from live clusters."""
    notes: tuple[str, ...] = ()
