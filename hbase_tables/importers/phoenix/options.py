"""The options of a statement, and where Phoenix puts each one."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from hbase_tables.importers.secrets import discreetly
from hbase_tables.model.attributes import FAMILY_ATTRIBUTES, TABLE_ATTRIBUTES
from hbase_tables.model.phoenix.options import KNOWN_TO_PHOENIX, OPTIONS, SYNCED
from hbase_tables.model.phoenix.tokens import Cursor, SqlError
from hbase_tables.model.table import Family, Table
from hbase_tables.problems import BadValue, nearest

_OFF = {"TRANSACTIONAL": "FALSE"}
"""Options that no spec can set, at the values that change nothing."""


class Option(NamedTuple):
    family: str
    key: str
    value: str
    offset: int

    def parsed(self) -> str:
        row = OPTIONS.get(self.key) or FAMILY_ATTRIBUTES.get(self.key) or TABLE_ATTRIBUTES[self.key]
        try:
            if self.key == "TTL" and self.value != "FOREVER" and not self.value.isdecimal():
                raise BadValue("only a number of seconds can be imported")
            return row.type.parse(self.value)
        except BadValue as bad:
            raise SqlError(self.offset, f"{self.key}: {bad}", bad.remedy) from None


def read_options(cursor: Cursor) -> list[Option]:
    options: list[Option] = []
    while not _ends(cursor):
        offset, (family, key) = cursor.peek().start, cursor.dotted("an option")
        with discreetly(key):
            value = _value(cursor)
            if not (_ends(cursor) or cursor.accept(",")):
                raise cursor.unexpected("a comma")
        if _OFF.get(key) != value.upper():
            options.append(Option(family, key, value, offset))
    return options


def _ends(cursor: Cursor) -> bool:
    return cursor.done or cursor.sees("SPLIT", "ON") or cursor.sees("CASCADE")


def _value(cursor: Cursor) -> str:
    cursor.expect("=")
    sign = "-" * cursor.accept("-")
    if cursor.peek().kind not in ("word", "quoted", "string", "number"):
        raise cursor.unexpected("a value")
    token = cursor.take()
    return sign + (token.value.lower() if token.kind == "word" and token.value in ("TRUE", "FALSE") else token.value)


def phoenix_options(options: list[Option]) -> dict[str, str]:
    return {option.key: option.parsed() for option in options if option.key in OPTIONS and not option.family}


@dataclass
class Descriptor:
    """The HBase table of a Phoenix table or index."""

    values: dict[str, str] = field(default_factory=dict)
    families: dict[str, dict[str, str]] = field(default_factory=dict)

    def table(self) -> Table:
        return Table.from_stored(self.values, {name: Family.from_stored(it, {}) for name, it in self.families.items()})

    def copy(self) -> "Descriptor":
        return Descriptor(dict(self.values), {name: dict(values) for name, values in self.families.items()})

    def add_families(self, names: Collection[str]) -> None:
        """A new family takes only the attributes that Phoenix keeps equal in all."""
        first = next(iter(self.families.values()), {})
        synced = {key: first[key] for key in SYNCED if key in first}
        for name in names:
            self.families.setdefault(name, {"DATA_BLOCK_ENCODING": "FAST_DIFF", **synced})

    def apply(self, options: list[Option], families: Collection[str]) -> Iterator[tuple[Option, str]]:
        """Yields each option that does not do what it seems to, with what to say of it."""
        for option in sorted(options, key=lambda it: bool(it.family)):
            key = option.key
            if option.family:
                if option.family not in self.families or key not in FAMILY_ATTRIBUTES or key in SYNCED:
                    raise SqlError(option.offset, f"{key} cannot be set for a family {option.family}")
                self.families[option.family][key] = option.parsed()
            elif key in KNOWN_TO_PHOENIX:
                for name in families:
                    self.families[name][key] = option.parsed()
            elif key in FAMILY_ATTRIBUTES:
                yield option, f"{key} never took effect, as Phoenix passes it to a family only as FAMILY.{key}"
            elif key in TABLE_ATTRIBUTES:
                self.values[key] = option.parsed()
            elif key not in OPTIONS:
                self.values[key] = option.value
                if close := nearest(key, [*OPTIONS, *KNOWN_TO_PHOENIX, *TABLE_ATTRIBUTES], cutoff=0.8):
                    yield option, f"{key} never took effect: Phoenix stored it as a free-form key. Was {close} meant?"
