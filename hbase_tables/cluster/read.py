"""Reads the live state that a plan needs. It writes nothing, and a failed read is never an absent table."""

import os
import time
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from hbase_tables.cluster.conceal import conceal
from hbase_tables.cluster.phoenix import read_catalog
from hbase_tables.cluster.regions import Regions, read_regions
from hbase_tables.cluster.scan import unescape
from hbase_tables.cluster.session import PROGRESS_INTERVAL, Session
from hbase_tables.model import attributes
from hbase_tables.model.cluster import ANY_ID
from hbase_tables.model.state import Live, Wanted
from hbase_tables.model.table import Family, LiveTable, Table
from hbase_tables.plan.online_splits import SITE_NORMALIZATION, SITE_POLICY
from hbase_tables.problems import Failure

_CLIENT_KEYS = (
    SITE_POLICY,
    SITE_NORMALIZATION,
    *attributes.SPLIT_PARAMETERS,
    "phoenix.schema.isNamespaceMappingEnabled",
    "phoenix.schema.mapSystemTablesToNamespace",
)
_SETTLE = 15
"""Seconds for a region that is only being moved or split to open."""


def identify(session: Session) -> Live:
    """Which cluster the shell reaches. Refuses any but the one that the specs name."""
    hello = session.read("hello", keys=_CLIENT_KEYS)
    cluster, actual = session.cluster, hello["id"].lower()
    if cluster.id is None:
        remedy = f"If the shell reaches the right cluster, add to {cluster.name}:  id: {actual}"
        raise Failure(f"the cluster {cluster.name} has no id yet", remedy, cluster.source.at())
    if cluster.id not in (ANY_ID, actual):
        raise Failure(
            f"the shell of {cluster.name} reaches another cluster: its id is {actual}",
            "Check `shell`, and your ssh or kubectl context. Change `id` only if the cluster was rebuilt.",
            cluster.source.at("id"),
        )
    return Live(cluster_id=actual, version=hello["version"], client_site=hello["site"])


def read_cluster(session: Session, wanted: Wanted, *, all_regions: bool = False) -> Live:
    """The whole catalog. Regions are read for the wanted tables, or with `all_regions` for all."""
    live = identify(session)
    descriptors = _descriptors(session, None)
    names = {*wanted.tables, *(descriptors if all_regions else ())}
    tables = {name: LiveTable(table) for name, table in descriptors.items()}
    tables |= read_tables(session, names, _awaited(wanted), min(_SETTLE, session.cluster.timeout), descriptors)
    may_lose_data = any(it.approvals or it.dropped for it in wanted.declarations())
    live = replace(
        live,
        namespaces=session.read("namespaces"),
        tables=tables,
        snapshots=frozenset(session.read("snapshots") if may_lose_data else ()),
    )
    return conceal(read_catalog(session, wanted, live, whole=True), wanted, os.environ)


def read_objects(session: Session, wanted: Wanted, cluster: Live, patience: float = _SETTLE) -> Live:
    """Only what is wanted, on the cluster that `identify` gave."""
    live = replace(
        cluster,
        namespaces=session.read("namespaces") if wanted.namespaces else {},
        tables=read_tables(session, wanted.tables, _awaited(wanted), patience),
    )
    return conceal(read_catalog(session, wanted, live, whole=False), wanted, os.environ)


def read_tables(
    session: Session,
    names: Collection[str],
    awaited: Collection[str] = (),
    patience: float = 0,
    descriptors: Mapping[str, Table] | None = None,
) -> dict[str, LiveTable]:
    """The named tables that exist. Waits up to `patience` seconds for the `awaited` ones to be at rest."""
    tables: dict[str, LiveTable] = {}
    started = reported = time.monotonic()
    pause = 0.05
    while names:
        descriptors = _descriptors(session, names) if descriptors is None else descriptors
        regions = read_regions(session, names)
        for name in names:
            tables.pop(name, None)
            if name in descriptors and name in regions:
                tables[name] = _live_table(descriptors[name], regions[name])
        # The list of all descriptors leaves out tables that we may not see. Asked by name, HBase says so.
        halfway = {name for name in names if (name in descriptors) != (name in regions)}
        moving = {name for name in names if name in awaited and name in tables and _is_moving(tables[name])}
        names, descriptors, now = halfway | moving, None, time.monotonic()
        if now - started >= (max(patience, 2) if halfway else patience):
            if halfway:
                remedy = "It may be half created or dropped. `list_procedures` and the master's log say more."
                raise Failure(f"the master and hbase:meta disagree on whether {min(halfway)} exists", remedy)
            break
        if names and now - reported >= PROGRESS_INTERVAL:
            reported = now
            session.progress(f"waiting for the regions of {', '.join(sorted(names)[:5])} to open")
        time.sleep(pause if names else 0)
        pause = min(pause * 2, 1)
    return tables


def _awaited(wanted: Wanted) -> set[str]:
    return {name for name, spec in wanted.tables.items() if not spec.ignores("health")}


def _is_moving(table: LiveTable) -> bool:
    return not table.healthy and table.state != "DISABLED"


def _live_table(table: Table, regions: Regions) -> LiveTable:
    boundaries = tuple(sorted(set(regions.starts) - {b""}))
    unopened = regions.unopened if b"" in regions.starts else [*regions.unopened, "the first one is missing"]
    return LiveTable(table, boundaries, regions.state, tuple(unopened))


def _descriptors(session: Session, names: Collection[str] | None) -> dict[str, Table]:
    return {
        name: Table.from_stored(
            _values(values),
            {_text(family): Family.from_stored(_values(own), conf) for family, own, conf in families},
        )
        for name, values, families in session.read("tables", names=None if names is None else list(names))
    }


def _values(flat: Any) -> dict[str, str]:
    return dict(sorted(zip(map(_text, flat[::2]), map(_text, flat[1::2]), strict=True)))


def _text(shown: str) -> str:
    return unescape(shown).decode(errors="surrogateescape") if "\\" in shown else shown
