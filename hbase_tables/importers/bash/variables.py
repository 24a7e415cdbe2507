"""A script's variables. What it does not set, and we were not given, is a gap."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from hbase_tables.importers.passage import GAPS, UNKNOWN, gap

_OPTIONAL = "\U0010fffc"
OPTIONAL_GAPS = re.compile(f"{_OPTIONAL}(\\w+){_OPTIONAL}")
"""An unset variable that is only part of a default, as in ${TABLE-"clicks$suffix"}. It may stay empty."""


def as_optional(text: str) -> str:
    if GAPS.fullmatch(text):
        return text
    return GAPS.sub(lambda found: f"{_OPTIONAL}{found[1]}{_OPTIONAL}" if found[1] else found[0], text)


def settled(text: str) -> str | None:
    """The text in a run where nothing else is set. None if a command's output is part of it."""
    text = GAPS.sub(lambda found: "" if found[1] else found[0], OPTIONAL_GAPS.sub("", text))
    return None if UNKNOWN in text else text


@dataclass
class Variables:
    values: dict[str, list[str]] = field(default_factory=dict)
    """Each is an array, as in Bash. The arguments are under `@`."""

    @classmethod
    def given(cls, pairs: dict[str, str]) -> "Variables":
        count = max((int(name) for name in pairs if name.isdecimal()), default=0)
        arguments = [pairs.get(str(number), "") for number in range(1, count + 1)]
        return cls({name: [value] for name, value in pairs.items()} | {"@": arguments, "?": ["0"]})

    def items(self, name: str) -> list[str] | None:
        arguments = self.values["@"]
        if name == "#":
            return [str(len(arguments))]
        if name in ("0", "$", "!", "-", "RANDOM", "PWD"):
            return [UNKNOWN]
        if name.isdecimal():
            return (len(name) < 4 and arguments[int(name) - 1 : int(name)]) or None
        return self.values.get("@" if name == "*" else name)

    def text(self, name: str) -> str:
        items = self.items(name)
        return gap(name) if items is None else "".join(items[:1])

    def forget(self, names: Iterable[str]) -> None:
        self.values.update((name, [UNKNOWN]) for name in names)

    def agreed(self, outcomes: list[dict[str, list[str]]]) -> None:
        """After branches of which we cannot tell which runs, only what they agree on is known."""
        names = {name for outcome in outcomes for name in outcome}
        first = outcomes[0]
        self.values = {
            name: first[name] if all(it.get(name) == first.get(name) for it in outcomes) else [UNKNOWN]
            for name in names
        }
