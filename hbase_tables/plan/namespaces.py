"""Plans one namespace. Settings that its spec does not have are left alone."""

from hbase_tables.model.state import Live
from hbase_tables.model.table import NamespaceSpec
from hbase_tables.plan.changes import setting_change
from hbase_tables.plan.result import Action, ObjectPlan
from hbase_tables.plan.steps import AlterNamespace, CreateNamespace


def plan_namespace(spec: NamespaceSpec, live: Live) -> ObjectPlan:
    if spec.name not in live.namespaces:
        return ObjectPlan(spec, Action.CREATE, steps=(CreateNamespace(spec.name, spec.configuration),))
    before = {key: live.namespaces[spec.name].get(key) for key in spec.configuration}
    edits = {key: value for key, value in spec.configuration.items() if before[key] != value}
    if not edits:
        return ObjectPlan(spec, before=before)
    changes = tuple(setting_change("", key, before[key], value) for key, value in edits.items())
    return ObjectPlan(spec, Action.ALTER, changes, (AlterNamespace(spec.name, edits),), before=before)
