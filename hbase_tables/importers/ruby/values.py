"""Ruby's values. Strings, numbers, arrays, booleans and nil are Python's own."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from hbase_tables.importers.limits import Budget, Unreadable
from hbase_tables.importers.passage import GAP, GAPS
from hbase_tables.problems import BadValue, Position

Place = Callable[[], Position]
"""Few places are ever shown, so they are worked out late."""
Block = Callable[..., Any]

_ENCODED_SURROGATE = re.compile(rb"\xed[\xa0-\xbf][\x80-\xbf]?")


class Symbol(str):
    """`:name`. As the key of a hash, it is not the string of that name."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Symbol) and str.__eq__(self, other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__


class Constant(str):
    """The shell's constants are their own names. Whether it has this one is checked where it is used."""


class Hash(dict[Any, Any]):
    def __init__(self, place: Place) -> None:
        super().__init__()
        self.place = place
        self.places: dict[Any, Place] = {}
        self.comment = ""
        self.used = False

    def at(self, key: Any) -> Position:
        return self.places.get(key, self.place)()

    def merged(self, other: "Hash") -> "Hash":
        result = Hash(self.place)
        result.update({**self, **other})
        result.places = {**self.places, **other.places}
        return result


@dataclass(frozen=True)
class Range:
    first: Any
    last: Any
    exclusive: bool

    def items(self, budget: Budget, step: int = 1) -> list[Any]:
        first, last = self.first, self.last
        if type(first) is int and type(last) is int:
            budget.items((last - first) // step + 1)
            return list(range(first, last + (not self.exclusive), step))
        if not (isinstance(first, str) and isinstance(last, str)):
            raise Unreadable("only a range of whole numbers or of strings can be listed")
        if len(known(first)) == len(known(last)) == 1:
            texts = [chr(code) for code in Range(ord(first), ord(last), self.exclusive).items(budget)]
        elif re.fullmatch(r"[0-9]{1,20} [0-9]{1,20}", f"{first} {last}") and (len(first) == len(last) or last > "1"):
            numbers = Range(int(first), int(last), self.exclusive).items(budget)
            texts = [str(number).zfill(len(first)) for number in numbers]
        else:
            texts = list(self._successors(budget))
        return texts[::step]

    def _successors(self, budget: Budget) -> Iterator[str]:
        text, last = self.first, self.last
        if len(text) != len(last) or not re.fullmatch(r"[0-9A-Za-z]{2,64}", text + last):
            raise Unreadable("only a range between letters and digits of one length can be listed")
        while text <= last and len(text) == len(last) and not (self.exclusive and text == last):
            budget.spend(2)
            yield text
            stem = text.rstrip("9zZ")
            carried = text[len(stem) :].translate(str.maketrans("9zZ", "0aA"))
            text = stem[:-1] + chr(ord(stem[-1]) + 1) + carried if stem else ""


@dataclass(frozen=True)
class Opaque:
    """What a command returned."""

    command: str


def truthy(value: Any) -> bool:
    if isinstance(value, Opaque) and value.command not in ("create", "get_table"):
        raise Unreadable(f"this depends on what {value.command} returns")
    return value is not None and value is not False


def scalar(value: Any) -> Any:
    if isinstance(value, list | dict | Range | Opaque):
        raise Unreadable("only a string or a number can be imported here")
    return value


def to_s(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return "" if scalar(value) is None else "".join([str(value)])


def known(text: str) -> str:
    """The text, unless part of it comes from the environment or from a command."""
    if GAP not in text:
        return text
    if name := next((name for name in GAPS.findall(text) if name), ""):
        what = f"the argument ${name}" if name.isdecimal() else f"the variable {name}"
        raise Unreadable(f"{what} has no value here", f"Give it one:  --var {name}=VALUE")
    raise Unreadable("part of this is only known when the script runs", "Write the value out.")


def flatten(values: list[Any], budget: Budget) -> Iterator[Any]:
    budget.descend()
    try:
        for value in values:
            if isinstance(value, list):
                budget.spend(2 + (len(value) >> 2))
                yield from flatten(value, budget)
            else:
                yield value
    finally:
        budget.depth -= 1


def weight(value: Any) -> int:
    """The steps that it takes to look at a string, or at each string of a list."""
    items = value if isinstance(value, list) else [value]
    return (sum(len(item) for item in items if isinstance(item, str)) >> 6) + (len(items) >> 4)


def raw_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def java_string(text: str) -> str:
    """What a Ruby string is once JRuby has handed it over. Bytes that are not UTF-8 are lost."""
    if text.isascii():
        return "".join([str(text)])
    return _ENCODED_SURROGATE.sub(b"\xff", raw_bytes(text)).decode(errors="replace")


def string(value: Any, what: str) -> str:
    """An argument that Java takes as a String, and that must be known now."""
    if not isinstance(value, str):
        raise BadValue(f"the shell takes {what} only as a string", "Put it in quotes.")
    return java_string(known(value))
