"""A plan as text."""

from collections import Counter

from hbase_tables.plan.result import Action, Plan
from hbase_tables.render.problems import printable
from hbase_tables.render.statements import statement_text
from hbase_tables.render.templates import render_template


def summary(plan: Plan) -> str:
    counts = Counter(it.action for it in plan.changed)
    parts = [f"{counts[action]} to {action}" for action in Action if counts[action]]
    reopens = sum(it.reopens for it in plan.objects)
    reopening = f"; {reopens} {'region reopens' if reopens == 1 else 'regions reopen'}" if reopens else ""
    return f"{', '.join(parts) or 'no changes'}{reopening}"


def plan_text(plan: Plan) -> str:
    """Without the plan's problems."""
    context = {"plan": plan, "summary": summary(plan), "text_of": statement_text}
    return printable(render_template("report/plan.txt.j2", **context).strip())
