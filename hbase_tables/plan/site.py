"""Plans site files against what the last run remembered of them. A cluster cannot be asked for its files."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from hbase_tables.model import secrets
from hbase_tables.model.site import SiteSpec, is_secret, server_site
from hbase_tables.model.site_keys import SITE_KEYS, Effect
from hbase_tables.model.split_policy import effective_policy
from hbase_tables.model.state import Live, Wanted
from hbase_tables.model.values import Integer
from hbase_tables.plan.changes import differences
from hbase_tables.plan.result import Action, Change, Note, ObjectPlan

_MOST_NAMED = 8
_EFFECTS = {
    Effect.RESTART: "Restart the servers for",
    Effect.RELOAD: "`update_all_config` in the shell is enough for",
    Effect.CLIENT: "Restart the clients for",
}


def plan_sites(live: Live, wanted: Wanted) -> list[ObjectPlan]:
    server = server_site(wanted.sites)
    return [_plan(spec, live, wanted, spec is server) for spec in wanted.sites.values()]


def site_details(spec: SiteSpec) -> Mapping[str, Any]:
    """What a successful run remembers of it."""
    return {"properties": dict(spec.properties), "final": sorted(spec.final), "install": spec.install or ""}


def _plan(spec: SiteSpec, live: Live, wanted: Wanted, is_server: bool) -> ObjectPlan:
    memory = live.remembered.get(spec.key)
    if memory is None and live.cluster_id:
        # Only Pulumi's state knows what was installed, and this plan was made without it.
        unknown = Note("`pulumi preview` shows whether this file has changed, and `install` would run.")
        return ObjectPlan(spec, notes=(unknown,) if spec.install else ())
    old = memory.details if memory else {}
    changes = tuple(_changes(old, spec))
    if old and not changes:
        return ObjectPlan(spec)
    notes = [*_install_notes(spec, wanted.cluster.name)]
    if old:
        changed = [key for key, _, _ in differences(old["properties"], spec.properties)]
        notes += _restart_notes(spec, changed)
        notes += _split_notes(old["properties"], spec, wanted) if is_server and changed else ()
    return ObjectPlan(spec, Action.ALTER if old else Action.CREATE, changes, notes=tuple(notes))


def _changes(old: Mapping[str, Any], spec: SiteSpec) -> Iterator[Change]:
    for key, before, after in differences(old.get("properties", {}), spec.properties):
        # A value that used to be typed out is still the secret that now comes from the environment.
        hide = any(value is not None and is_secret(key, value) for value in (before, after))
        yield Change(key, _show(key, before, hide), _show(key, after, hide))
    for key in sorted(spec.final.symmetric_difference(old.get("final", ())) & spec.properties.keys()):
        before = None if key not in old.get("properties", {}) else str(key not in spec.final).lower()
        yield Change(f"{key} (final)", before, str(key in spec.final).lower())
    if old and old["install"] != (spec.install or ""):
        yield Change("install", old["install"] or None, spec.install)


def _show(key: str, value: str | None, hide: bool) -> str | None:
    if value is None:
        return None
    if hide:
        return secrets.show(value if "\0" in value else secrets.HIDDEN)
    if not value or value != value.strip() or "\n" in value:
        return json.dumps(value, ensure_ascii=False)
    if not (known := SITE_KEYS.get(key)):
        return value
    # With a leading zero, 010 and 10 would both show as 10ms.
    plain = not isinstance(known.type, Integer) or (value.isascii() and len(value) < 20 and value[0] != "0")
    return known.type.show(value) if plain else value


def _install_notes(spec: SiteSpec, cluster: str) -> Iterator[Note]:
    if spec.install:
        yield Note(f"`up` pipes the file to:  {spec.install}")
    elif spec.install_withheld:
        yield Note(f"`install` does not run on {cluster}, which takes one only from `overrides: {{{cluster}: ...}}`.")


def _restart_notes(spec: SiteSpec, keys: list[str]) -> Iterator[Note]:
    def effect(key: str) -> Effect:
        return Effect.CLIENT if spec.is_client else SITE_KEYS[key].effect if key in SITE_KEYS else Effect.RESTART

    for needed, advice in _EFFECTS.items():
        if affected := [key for key in keys if effect(key) is needed]:
            yield Note(f"{advice} {', '.join(affected)}.")


def _split_notes(old: Mapping[str, str], spec: SiteSpec, wanted: Wanted) -> Iterator[Note]:
    moved: dict[tuple[str, str], list[str]] = {}
    for name, table in wanted.tables.items():
        before, after = (effective_policy(table.table, it, wanted.cluster.hbase) for it in (old, spec.properties))
        if not table.dropped and before != after and before.summary != after.summary:
            moved.setdefault((before.summary, after.summary), []).append(name)
    for (was, will), names in moved.items():
        yield Note(f"{_some(names)} will split by {will}. Until now: {was}.")


def _some(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more
