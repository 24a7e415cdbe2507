"""A step as the statement that is shown, and sent."""

import re
from dataclasses import dataclass

from hbase_tables.plan.steps import Step
from hbase_tables.render.templates import render_template


@dataclass(frozen=True)
class Statement:
    step: Step
    text: str
    recovery: tuple[str, ...] = ()


def statement(step: Step) -> Statement:
    return Statement(step, statement_text(step), tuple(map(statement_text, step.recovery)))


def statement_text(step: Step) -> str:
    text = render_template(step.template, step=step).strip()
    # A shell command is one line, and its literals hold no line break: these are the template's own.
    return re.sub(r"\n *", "", text) if step.language == "shell" else text
