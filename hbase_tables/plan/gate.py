"""Approvals. A hazard goes ahead only with a line that names it, and that no earlier run has seen."""

import json
import re
from dataclasses import replace

from hbase_tables.model.declaration import Declaration
from hbase_tables.model.state import Memory
from hbase_tables.plan.result import ObjectPlan
from hbase_tables.plan.steps import Hazard
from hbase_tables.problems import Problem, Severity

DROPPED = "dropped: true"
_REPEAT = re.compile(r" \([0-9]+\)$")


def approvals_of(declaration: Declaration) -> tuple[str, ...]:
    """What a successful run remembers as spent, whether or not it used it: no approval lies in wait."""
    lines = [*declaration.approvals, *([DROPPED] if declaration.dropped else [])]
    return tuple(sorted({_normal(line) for line in lines}))


def gate(plan: ObjectPlan, memory: Memory | None, cluster: str) -> ObjectPlan:
    declaration = plan.declaration
    if not (plan.hazards or declaration.approvals or declaration.dropped):
        return plan
    spent = set(memory.approvals if memory else ())
    fresh = [line for line in approvals_of(declaration) if line not in spent]
    approved, problems, used = [], [], set()
    for hazard in plan.hazards:
        if line := next((line for line in fresh if _names(line, hazard)), None):
            approved.append(hazard)
            used.add(line)
            if line != DROPPED:
                fresh.remove(line)
        else:
            problems.append(_refusal(hazard, declaration, spent, cluster))
            used |= {line for line in spent if _names(line, hazard)}
    for line in declaration.approvals:
        if _normal(line) not in used and not plan.problems:
            message = f'the approval "{line}" matches nothing on {cluster}'
            at = declaration.source.at("approve", line)
            problems.append(Problem(message, at, "Delete it.", "approval/unused", Severity.NOTE))
    if declaration.dropped and not plan.steps and not plan.problems:
        message, at = f"{declaration.name} is gone from {cluster}", declaration.source.at("dropped")
        remedy = "Delete its spec once it is gone from every cluster."
        problems.append(Problem(message, at, remedy, "approval/unused", Severity.NOTE))
    return replace(plan, approved=tuple(approved), problems=(*plan.problems, *problems))


def _normal(line: str) -> str:
    return " ".join(line.replace("→", "->").replace("->", " -> ").split()).casefold()


def _names(line: str, hazard: Hazard) -> bool:
    return _normal(hazard.approval) in (line, _REPEAT.sub("", line)) or (line == DROPPED and hazard.is_drop)


def _refusal(hazard: Hazard, declaration: Declaration, spent: set[str], cluster: str) -> Problem:
    line, lead = hazard.approval, "To go ahead"
    if any(_names(old, hazard) for old in spent):
        lines = (f"{hazard.approval} ({number})" for number in range(2, len(spent) + 3))
        line = next(line for line in lines if _normal(line) not in spent)
        lead = "An approval works once, and an earlier run has seen this one. To go ahead again"
    # JSON is YAML, so the line can be pasted whatever is in it.
    quoted = json.dumps(line, ensure_ascii=False).replace("{{", "{{ '{{' }}")
    name = cluster if re.fullmatch(r"[\w.-]+", cluster) else json.dumps(cluster)
    if declaration.approvals:
        remedy = f"{lead}, add to its approve list for {cluster}:  {quoted}"
    else:
        remedy = f"{lead}, add to {declaration.name}, or merge into its approve:  approve: {{{name}: [{quoted}]}}"
    message = f"{declaration.name} on {cluster}: {hazard.consequence}"
    return Problem(message, declaration.source.at(*hazard.path), remedy, f"hazard/{hazard.rule}")
