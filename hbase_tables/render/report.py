"""Plans as text. They leave out the problems, which go to another stream."""

from hbase_tables.plan.result import Plan
from hbase_tables.render.problems import printable
from hbase_tables.render.templates import render_template
from hbase_tables.render.view import View, plan_view


def plan_text(plan: Plan) -> str:
    return review_text({"base": None, "notes": [], "plans": [plan_view(plan)]})


def review_text(view: View) -> str:
    return printable(render_template("report/plan.txt.j2", **view).strip())
