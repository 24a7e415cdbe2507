"""What every kind of object does around a loss: a snapshot first, and no quiet new start afterwards."""

import hashlib
import itertools
from collections.abc import Container, Iterable

from hbase_tables.model.cluster import Cluster
from hbase_tables.model.declaration import Declaration
from hbase_tables.model.state import Live
from hbase_tables.plan.steps import CloneSnapshot, Hazard, Snapshot


def snapshot_before(
    hazards: Iterable[Hazard], table: str, live: Live, cluster: Cluster, *, dropped: bool = False, owner: str = ""
) -> tuple[Snapshot, ...]:
    """A snapshot of the HBase table, if any of the hazards loses data. `owner` tells apart those that share it."""
    if not (losses := sorted(hazard.approval for hazard in hazards if hazard.loses_data)):
        return ()
    # The name holds no time, so that a saved plan and an offline one have the command that is sent.
    digest = hashlib.sha256(repr((owner or table, losses)).encode()).hexdigest()[:8]
    name = unused(f"hbase-tables.{table.replace(':', '.')}.{digest}", live.snapshots)
    clone = CloneSnapshot(name, table if dropped else unused(f"{table}_restored", live.tables))
    return (Snapshot(table, name, cluster.keep_snapshots, recovery=(clone,)),)


def unused(name: str, taken: Container[str]) -> str:
    candidates = itertools.chain([name], (f"{name}_{number}" for number in itertools.count(2)))
    return next(candidate for candidate in candidates if candidate not in taken)


def vanished(declaration: Declaration, live: Live, noun: str = "table") -> tuple[Hazard, ...]:
    """For the step that creates an object: a hazard if an earlier run left it in place."""
    memory = live.remembered.get(declaration.key)
    if not memory or not memory.exists:
        return ()
    consequence = f"{declaration.name} is gone since the last run, and an empty one would hide that its data is gone"
    return (Hazard("vanished", f"recreate {noun}", consequence),)
