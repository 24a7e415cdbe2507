"""Which indexes are created, and which dropped. Phoenix cannot alter one, so a changed index is both."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace

from hbase_tables.model.phoenix import PhoenixSpec
from hbase_tables.model.phoenix.lineage import Lineage
from hbase_tables.model.phoenix.names import ColumnName, spelled
from hbase_tables.model.phoenix.objects import Index, Relation
from hbase_tables.model.phoenix.storage import Storage
from hbase_tables.plan.phoenix.health import index_tool
from hbase_tables.plan.phoenix.options import left_over, storage_options
from hbase_tables.plan.phoenix.scene import Scene
from hbase_tables.plan.phoenix.steps import CreateIndex, Option
from hbase_tables.plan.result import Change, Note
from hbase_tables.plan.steps import Hazard, Step
from hbase_tables.problems import Problem


@dataclass
class IndexChanges:
    created: list[Index] = field(default_factory=list)
    dropped: list[tuple[Index, Hazard]] = field(default_factory=list)
    kept: list[Index] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)


def compare_indexes(spec: PhoenixSpec, old: Lineage, new: Relation, gone: Collection[ColumnName]) -> IndexChanges:
    """`gone` are the columns that are dropped. Phoenix takes them out of every index that includes them."""
    result, indexes = IndexChanges(), old.relations[-1].indexes
    for name in dict.fromkeys([*new.indexes, *sorted(indexes)]):
        before, after, shown = indexes.get(name), new.indexes.get(name), spelled(name)
        doomed = before and any(it in gone for part in old.resolved(before).key for it in part.expression.columns)
        not_ours = spec.ignores("indexes", name) or (before and before.unmanaged)
        if before and not doomed and (not_ours or (after and _same(before, after, old, gone))):
            result.kept.append(before)
            continue
        after = None if not_ours else after
        if before:
            how = "is changed by building it anew, and until then" if after else "is dropped, and from then on"
            consequence = f"the index {shown} {how} queries that used it scan the table"
            result.dropped.append(
                (before, Hazard("drop-index", f"drop index {shown}", consequence, ("indexes",), True))
            )
        if after:
            result.created.append(after)
        if before or after:
            was = _summary(replace(before, key=old.shortest_key(before))) if before else None
            result.changes.append(Change(f"index {shown}", was, _summary(after) if after else None))
    return result


def index_creation(spec: PhoenixSpec, relation: Relation, index: Index, scene: Scene) -> list[Step]:
    storage = spec.index_storage.get(index.name.name, Storage())
    included = scene.future(relation).resolved(index).include
    options = [] if index.salt_buckets is None else [Option("SALT_BUCKETS", index.salt_buckets)]
    options += storage_options(storage, relation.families(included) if included else [])
    create = CreateIndex(index, relation.name, tuple(options), turn=scene.turn(relation))
    return [
        create,
        *(() if included else left_over(index.name.physical(scene.mapping), storage, relation.default_family)),
    ]


def name_clashes(spec: PhoenixSpec, indexes: Iterable[Index], scene: Scene) -> Iterator[Problem]:
    """CREATE INDEX would take over an HBase table of its name, and rewrite its options."""
    for index in indexes:
        physical = index.name.physical(scene.mapping)
        if physical in scene.live.tables or index.name in scene.live.phoenix.relations:
            remedy = "Rename the index: it shares its schema's names with tables, views and other indexes."
            yield Problem(f"the name of the index {index.name} is taken", spec.source.at("indexes"), remedy)


def building_notes(relation: Relation, created: Iterable[Index]) -> Iterator[Note]:
    for index in created:
        if index.asynchronous:
            yield Note(f"No query uses {index.name} until you build it:  {index_tool(relation, index)}")


def _same(before: Index, after: Index, lineage: Lineage, gone: Collection[ColumnName]) -> bool:
    before, after, relation = lineage.resolved(before), lineage.resolved(after), lineage.relations[-1]
    buckets = relation.salt_buckets if after.salt_buckets is None else after.salt_buckets
    return (
        before.local == after.local
        and lineage.explains(after.key, before.key)
        and set(before.include).difference(gone) == set(after.include)
        and (before.local or relation.is_view or before.salt_buckets == buckets)
    )


def _summary(index: Index) -> str:
    parts = [f"{'local ' * index.local}on {', '.join(map(str, index.key))}"]
    parts += [f"include {', '.join(map(str, index.include))}"] if index.include else []
    parts += [f"{index.salt_buckets} salt buckets"] if index.salt_buckets and not index.local else []
    return "; ".join(parts)
