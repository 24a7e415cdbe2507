"""What Phoenix would refuse halfway through a deploy, or accept and get wrong."""

import re
from collections.abc import Iterator
from decimal import Decimal

from hbase_tables.keys.algorithms import UNIFORM
from hbase_tables.keys.phoenix_types import BASES, DataType, encode
from hbase_tables.lint.rule import Rule
from hbase_tables.model.declaration import Path
from hbase_tables.model.phoenix import PhoenixSpec
from hbase_tables.model.phoenix.expressions import Expression
from hbase_tables.model.phoenix.lineage import Lineage
from hbase_tables.model.phoenix.names import ColumnName
from hbase_tables.model.phoenix.objects import Column, Index, Relation
from hbase_tables.model.phoenix.options import SCHEME, SINGLE_CELL
from hbase_tables.model.state import Wanted
from hbase_tables.problems import BadValue, Problem, Severity, did_you_mean

KEY = Rule(
    "phoenix/key",
    Severity.ERROR,
    "A key has a column where Phoenix cannot store it, such as a VARBINARY before another. `CREATE` fails.",
)
COLUMN = Rule(
    "phoenix/column",
    Severity.ERROR,
    "A column is NOT NULL outside the key of a mutable table, has a default that does not fit, or has a type that "
    "the cluster's Phoenix version lacks. `CREATE` or `ALTER` fails.",
)
REFERENCE = Rule(
    "phoenix/reference",
    Severity.ERROR,
    "An index or a view names a column or a parent that will not be there, or names one twice. `CREATE` fails.",
)
BACKSLASH = Rule(
    "phoenix/backslash",
    Severity.ERROR,
    "A default or a view's `where` has a backslash that Phoenix stores unescaped, and later reads as another text.",
)
OPTIONS = Rule("phoenix/options", Severity.ERROR, "Options contradict each other. Phoenix refuses them, or undoes one.")
NAME_TAKEN = Rule("phoenix/name-taken", Severity.ERROR, "Two tables or indexes would share one HBase table.")
STALE_INDEX = Rule(
    "phoenix/stale-index",
    Severity.WARNING,
    "A view of an HBase table has an index. Writes through HBase never reach it, so queries miss rows.",
)
SPLIT = Rule(
    "phoenix/split",
    Severity.WARNING,
    "A split algorithm for text is used on a key that starts with another type. Most regions stay empty.",
)
RULES = (KEY, COLUMN, REFERENCE, BACKSLASH, OPTIONS, NAME_TAKEN, STALE_INDEX, SPLIT)

_ROW_TIMESTAMPS = ("BIGINT", "UNSIGNED_LONG", "DATE", "TIME", "TIMESTAMP")
_NUMBERS = ("integer", "float", "decimal")
_MOST_SUGGESTIONS = 200


def check(wanted: Wanted) -> Iterator[Problem]:
    specs = [(spec, spec.relation) for spec in wanted.phoenix.values() if spec.relation and not spec.dropped]
    declared = {relation.name: relation for _, relation in specs}
    yield from _names(specs, wanted)
    for spec, relation in specs:
        lineage = Lineage.of(relation, declared)
        complete = lineage.whole and not any(
            wanted.phoenix[str(it.name)].ignores("columns") for it in lineage.relations
        )
        yield from _key(spec, relation)
        for column in relation.columns:
            yield from _column(spec, column, lineage, wanted.cluster.phoenix_version)
        if relation.parent:
            yield from _view(spec, relation, lineage, complete, wanted)
        elif not relation.is_view:
            yield from _options(spec, relation, wanted.cluster.phoenix_version)
        for index in relation.indexes.values():
            yield from _index(spec, index, lineage, complete)


def _names(specs: list[tuple[PhoenixSpec, Relation]], wanted: Wanted) -> Iterator[Problem]:
    mapping = bool(wanted.cluster.namespace_mapping)
    owners = {name: f"the HBase table {name}" for name in wanted.tables}
    for spec, relation in specs:
        physical = relation.name.physical(mapping)
        if physical in owners and not (relation.is_view and physical in wanted.tables):
            remedy = f"Rename one. To query an HBase table from Phoenix, write  view_of: {physical}"
            yield from NAME_TAKEN.found(spec, (), f"{spec.name} would share its name with {owners[physical]}", remedy)
        owners[physical] = f"the {relation.noun} {spec.name}"
    for spec, relation in specs:
        for index in relation.indexes.values():
            if (physical := index.name.physical(mapping)) in owners:
                message = f"the index {index.name} of {spec.name} would share its name with {owners[physical]}"
                yield from NAME_TAKEN.found(spec, ("indexes",), message, "Index names are unique in a schema.")
            owners[physical] = f"an index of {spec.name}"


def _key(spec: PhoenixSpec, relation: Relation) -> Iterator[Problem]:
    def found(message: str, remedy: str) -> list[Problem]:
        return KEY.found(spec, ("primary_key",), message, remedy)

    for number, part in enumerate(relation.key, 1):
        column = relation.by_name[part.expression.tree]
        if _ends_a_key(column.type) and number < len(relation.key):
            yield from found(f"{column.name} is {column.type}, so it must end the key", "Move it, or change its type.")
        if column.type.base == "VARBINARY" and part.descending:
            yield from found(f"{column.name} is VARBINARY, which cannot be DESC", "Delete DESC.")
        if part.row_timestamp and (column.type.array or column.type.base not in _ROW_TIMESTAMPS or column.default):
            remedy = f"Make it one of {', '.join(_ROW_TIMESTAMPS)}, with no default."
            yield from found(f"{column.name} cannot be the ROW_TIMESTAMP", remedy)
    if sum(part.row_timestamp for part in relation.key) > (0 if relation.is_view else 1):
        yield from found("a table has at most one ROW_TIMESTAMP, and a view has none", "Delete it.")
    if relation.multi_tenant and len(relation.key) < 2:
        yield from found("a multi-tenant table needs the tenant and one more column in its key", "Add one.")


def _column(spec: PhoenixSpec, column: Column, lineage: Lineage, version: str | None) -> Iterator[Problem]:
    def found(message: str, remedy: str) -> list[Problem]:
        return COLUMN.found(spec, ("columns",), f"{lineage.declared(column.name)} {message}", remedy)

    if not (column.nullable or lineage.root.immutable or not lineage.whole) and column.name not in lineage.key_columns:
        yield from found("is NOT NULL outside the key", "Let it be NULL, or set immutable_rows: true.")
    if version and _older(version, BASES[column.type.base].since) and BASES[column.type.base].since != "5.1":
        yield from found(f"is {column.type.base}, which Phoenix {version} lacks", "Use VARBINARY or VARCHAR.")
    if column.default:
        if not _fits(column.default, column.type):
            yield from found(f"is {column.type}, which its default {column.default.text} is not", "Correct either.")
        yield from _backslashes(spec, ("columns",), column.default)


def _view(spec: PhoenixSpec, view: Relation, lineage: Lineage, complete: bool, wanted: Wanted) -> Iterator[Problem]:
    parent = wanted.phoenix.get(str(view.parent))
    if parent and (parent.dropped or parent.sequence):
        message = f"{spec.name} is a view of {parent.name}, which is {'dropped' if parent.dropped else 'a sequence'}"
        yield from REFERENCE.found(spec, ("view_of",), message, "Name a table, or mark this view `dropped: true`.")
    for name in lineage.own.keys() & Lineage(lineage.relations[:-1]).columns.keys():
        message = f"{spec.name} already has the column {lineage.declared(name)}, from {view.parent}"
        yield from REFERENCE.found(spec, ("columns",), message, "List only the columns that the view adds.")
    if view.where:
        yield from _backslashes(spec, ("where",), view.where)
        yield from _references(spec, ("where",), view.where.columns if complete else [], lineage)


def _options(spec: PhoenixSpec, table: Relation, version: str | None) -> Iterator[Problem]:
    def found(field: str, message: str, remedy: str) -> list[Problem]:
        return OPTIONS.found(spec, (field,), message, remedy)

    attributes = spec.storage.attributes
    if table.option(SCHEME) == SINGLE_CELL and (not table.immutable or table.option("COLUMN_ENCODED_BYTES") == "0"):
        yield from found(SCHEME.lower(), f"{SINGLE_CELL} needs immutable rows and encoded columns", "Delete it.")
    if table.option("APPEND_ONLY_SCHEMA") == "true" and table.option("UPDATE_CACHE_FREQUENCY") == "0":
        yield from found("append_only_schema", "append_only_schema needs a cache", "Set update_cache_frequency.")
    if table.salt_buckets and attributes.get("NORMALIZATION_ENABLED") == "true" and _older(version or "5.1", "5.2"):
        message = "before Phoenix 5.2, queries go wrong once the normalizer merges two buckets, so it is refused"
        yield from found("normalization_enabled", message, "Delete it, or give the cluster's phoenix version.")
    if "SPLIT_POLICY" in attributes and any(index.local for index in table.indexes.values()):
        yield from found("split_policy", "a table with a local index needs Phoenix's own split policy", "Delete it.")
    if table.indexes and not table.immutable and any(part.row_timestamp for part in table.key):
        yield from found("indexes", "a mutable table with a ROW_TIMESTAMP takes no index", "Set immutable_rows: true.")
    even, first = spec.split.even, table.slots[0]
    if even and even.algorithm is not UNIFORM and (first.type.form not in ("text", "binary") or first.descending):
        message = f"{even.algorithm.name} makes points of text, but the key starts with {table.key[0]}, {first.type}"
        yield from SPLIT.found(spec, ("split",), message, "List values of that column under keys, or use salt_buckets.")


def _index(spec: PhoenixSpec, index: Index, lineage: Lineage, complete: bool) -> Iterator[Problem]:
    path, whose = ("indexes", index.name.name), f"the index {index.name}"
    used = [*(column for part in index.key for column in part.expression.columns), *index.include]
    yield from _references(spec, path, used if complete else [], lineage)
    resolved = lineage.resolved(index)
    listed = [*(part.expression.tree for part in resolved.key), *map(lineage.resolve, index.include)]
    if lineage.root.multi_tenant and lineage.key[0].expression.tree not in index.include:
        listed.append(lineage.key[0].expression.tree)
    if len(set(listed)) < len(listed):
        remedy = "List each once, in key or in include. A tenant column leads every index by itself."
        yield from REFERENCE.found(spec, path, f"{whose} has a column twice", remedy)
    if not all(part.expression.columns for part in index.key):
        yield from KEY.found(spec, path, f"{whose} has a constant in its key", "Single quotes make text, not a name.")
    for part in lineage.full_key(index)[:-1]:
        column = lineage.columns.get(part.expression.tree)
        # In an index, a BINARY that may be NULL becomes a VARBINARY.
        if column and (_ends_a_key(column.type) or (column.type.base == "BINARY" and column.nullable)):
            message = f"{whose} cannot have {part.expression.text}, {column.type}, before the rest of its key"
            yield from KEY.found(spec, path, message, "Move it to include.")
    if lineage.root.is_view and lineage.whole:
        message = f"{whose} is built once, and misses every later write to the HBase table"
        yield from STALE_INDEX.found(spec, path, message, "Delete it, or rebuild it after each load.")


def _references(spec: PhoenixSpec, path: Path, columns: list[ColumnName], lineage: Lineage) -> Iterator[Problem]:
    for column in list(dict.fromkeys(columns))[:_MOST_SUGGESTIONS]:
        found = lineage.candidates(column)
        if not found:
            known = map(lineage.short, list(lineage.columns)[:_MOST_SUGGESTIONS])
            yield from REFERENCE.found(
                spec, path, f"{spec.name} has no column {column}", did_you_mean(str(column), known)
            )
        elif len(found) > 1:
            remedy = f"Write {' or '.join(map(str, found))}."
            yield from REFERENCE.found(spec, path, f"{spec.name} has several columns {column}", remedy)


def _backslashes(spec: PhoenixSpec, path: Path, expression: Expression) -> Iterator[Problem]:
    if any(re.search(r"""\\([nrtbf"'\\]|$)""", text) for text in expression.strings):
        message = f"Phoenix would store {expression.text} without escaping its backslash, and then misread it"
        yield from BACKSLASH.found(spec, path, message, "Use text without it there.")


def _fits(default: Expression, kind: DataType) -> bool:
    """Only a plain number or text can be judged here."""
    forms: tuple[str, ...]
    if isinstance(default.tree, Decimal):
        text, forms = f"{default.tree:f}", _NUMBERS
        text = text.partition(".")[0] if kind.form == "integer" and default.tree == int(default.tree) else text
    elif len(default.strings) == 1 and default.tree == ("string", default.strings[0]):
        text, forms = default.strings[0], ("text", "binary", "time", "document")
    else:
        return True
    try:
        return kind.form in forms and (kind.form not in ("text", *_NUMBERS) or encode(kind, text) is not None)
    except BadValue:
        return False


def _ends_a_key(kind: DataType) -> bool:
    """Its bytes can hold the separator."""
    return kind.array or kind.base == "VARBINARY" or kind.form == "document"


def _older(version: str, other: str) -> bool:
    return [*map(int, version.split("."))] < [*map(int, other.split("."))]
