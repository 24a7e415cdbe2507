"""Runs every rule. Each module in `topics/` has its `RULES`, and a `check(wanted)` that yields problems."""

import importlib
import pkgutil
from types import ModuleType

from hbase_tables.lint import topics
from hbase_tables.lint.rule import Rule
from hbase_tables.model.state import Wanted
from hbase_tables.problems import Problem


def lint(wanted: Wanted) -> list[Problem]:
    return [problem for topic in _topics() for problem in topic.check(wanted)]


def rules() -> list[Rule]:
    return [rule for topic in _topics() for rule in topic.RULES]


def _topics() -> list[ModuleType]:
    return [importlib.import_module(f"{topics.__name__}.{it.name}") for it in pkgutil.iter_modules(topics.__path__)]
