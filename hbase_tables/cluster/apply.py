"""Applies one object's steps: checks that it still is as planned, sends them, and reads it back."""

import os
import re
from dataclasses import dataclass

from hbase_tables.cluster.phoenix import run_sql, turn_of
from hbase_tables.cluster.read import read_objects
from hbase_tables.cluster.session import Session
from hbase_tables.cluster.split import split_online
from hbase_tables.keys.escape import show_key
from hbase_tables.model import secrets
from hbase_tables.model.cluster import Cluster
from hbase_tables.model.state import Live, Wanted
from hbase_tables.plan.planner import plan_objects
from hbase_tables.plan.result import ObjectPlan
from hbase_tables.plan.steps import CreateTable, SplitRegion
from hbase_tables.problems import Failure, Refusal, errors
from hbase_tables.render.statements import Statement, statement


@dataclass(frozen=True)
class Job:
    cluster: Cluster
    plan: ObjectPlan
    statements: tuple[Statement, ...]
    """Rendered once, where the plan was shown."""

    @classmethod
    def of(cls, cluster: Cluster, plan: ObjectPlan) -> "Job":
        return cls(cluster, plan, tuple(map(statement, plan.steps)))


def apply(job: Job, session: Session, cluster: Live) -> None:
    """`cluster` is what `identify` gave for this session."""
    with turn_of(job.plan.steps):
        _apply(job, session, cluster)


def _apply(job: Job, session: Session, cluster: Live) -> None:
    name, wanted = job.plan.key.name, Wanted.just(job.cluster, job.plan.declaration)
    live = read_objects(session, wanted, cluster)
    (now,) = plan_objects(live, wanted)
    if now.before != job.plan.before:
        raise Failure(f"{name} changed after it was planned, so nothing was sent", "Run again for a new plan.")
    if errors(now.problems):
        raise Refusal(now.problems)
    splits, table = {}, name
    for each in job.statements:
        if isinstance(each.step, SplitRegion):
            splits[each.step.point], table = each.text, each.step.table
        else:
            _send(session, each, live)
        for command in each.recovery:
            session.progress(f"{name}: to get the data back:  {command}")
    pending = split_online(session, table, splits) if splits else []
    after = _verify(job, read_objects(session, wanted, cluster, job.cluster.timeout), wanted, pending)
    for warning in after.problems:
        session.progress(f"{name}: {warning.message}. {warning.remedy}")
    if pending:
        session.progress(
            f"{name}: pending: {len(pending)} splits, from '{show_key(pending[0])}', wait for a compaction of "
            "regions that have just split. The next run sends them."
        )


def _send(session: Session, each: Statement, live: Live) -> None:
    if each.step.language == "sql":
        run_sql(session, each, live.phoenix)
        return
    # A literal cannot hold this text: its quotes would be escaped.
    variables = re.findall(r"ENV\.fetch\('(\w+)'\)", each.text)
    session.run("shell", each.text, {name: secrets.value_of(name, os.environ) for name in variables})


def _verify(job: Job, live: Live, wanted: Wanted, pending: list[bytes]) -> ObjectPlan:
    (after,) = plan_objects(live, wanted)
    name = after.key.name
    if errors(after.problems):
        raise Refusal(after.problems)
    left = [step for step in after.steps if not (isinstance(step, SplitRegion) and step.point in pending)]
    if left:
        raise Failure(
            f"the cluster accepted every statement, but {name} still needs:  {statement(left[0]).text}",
            "Someone may have changed it meanwhile, or this version of HBase may not store the setting.",
        )
    for step in job.plan.steps:
        if isinstance(step, CreateTable) and (missing := step.split.missing(live.tables[name].boundaries)):
            raise Failure(f"{name} was created without the split point '{show_key(missing[0])}'")
    return after
