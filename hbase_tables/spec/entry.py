"""One object on one cluster, with its layers merged and its templates filled in."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from hbase_tables.model import secrets
from hbase_tables.model.cluster import Cluster
from hbase_tables.model.source import Source, Text
from hbase_tables.model.values import BOOLEAN, TEXT
from hbase_tables.problems import BadValue, Failure, Position, Report
from hbase_tables.spec.files import Folder

T = TypeVar("T")


@dataclass
class Context:
    """What every section needs to build its declarations."""

    cluster: Cluster
    folder: Folder
    report: Report
    nodes: int = 0
    split_bytes: int = 0

    def parse(self, text: Text | None, parser: Callable[[str], T]) -> T | None:
        """None where there is no value, or a bad one, which is reported."""
        if text is None:
            return None
        try:
            return parser(text)
        except BadValue as bad:
            self.report.error(text.at, str(bad), bad.remedy)
            return None

    def flag(self, text: Text | None) -> bool:
        return self.parse(text, BOOLEAN.parse) == "true"

    def free_form(self, mapping: Mapping[Text, Any] | None) -> dict[str, str]:
        """Keys with text values, where `{env: NAME}` becomes a secret's mark."""
        values = {}
        for key, value in (mapping or {}).items():
            if not key.strip():
                self.report.error(key.at, "a key cannot be empty")
            secret = isinstance(value, dict)
            parsed = self.parse(value.get("env"), parse_secret) if secret else self.parse(value, TEXT.parse)
            if secret and "env" not in value:
                self.report.error(key.at, f"{key} names no environment variable", "Write {env: NAME}.")
            if parsed is not None:
                values[str(key)] = parsed
        return values


class Overflow(Failure):
    """A limit is passed. Unlike other mistakes, it ends the check at once."""


def parse_secret(variable: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", variable):
        raise BadValue("this is not the name of an environment variable", "Use letters, digits and _.")
    return secrets.mark(variable)


@dataclass(frozen=True)
class Entry:
    name: Text
    body: dict[Any, Any]
    """It has no null left. Its `approve` is the list for this cluster."""
    removed: tuple[Text, ...] = ()
    """The keys of a site's `properties` that were null: `base` and `extends` are layers still to come."""
    withheld: bool = False
    """It has a command that is meant for another cluster, and was left out."""
    defaulted: frozenset[str] = frozenset()
    """The keys of `body` that come only from `defaults`."""

    def at(self, *path: str) -> Position | None:
        return Source(self.name, self.body).at(*path)

    def common(self, context: Context) -> dict[str, Any]:
        """The fields that every Declaration has, but for its name."""
        return {
            "description": str(self.body.get("description", "")),
            "dropped": context.flag(self.body.get("dropped")),
            "approvals": tuple(str(line) for line in self.body.get("approve", ())),
            "silenced": frozenset(rule.lower() for rule in self.body.get("silence", ())),
            "source": Source(self.name, self.body),
        }
