"""Every case is applied to real Phoenix, and must end equal to what hand-written DDL makes."""

import re

from hbase_tables.plan.steps import Snapshot
from hbase_tables.problems import errors
from tests.phoenix.cases import CASES, Case, specs
from tests.phoenix.jdbc import by_hand, catalog, explain, tables
from tests.support.hbase import on_both_versions
from tests.support.specs import commands, offline_plan


def facts(witness, prefix):
    """The catalog's rows, the descriptors and the region boundaries, each as one line without the prefix."""
    lines = catalog(witness, prefix)
    for name in tables(witness, prefix):
        lines += [f"{name} {number} {part}" for number, line in enumerate(witness.describe(name)) for part in line]
        lines.append(f"{name} {witness.boundaries(name)}")
    # Coprocessors run in the order of their priorities, whatever their slots.
    return {re.sub(rf"{prefix}|(?<=coprocessor)\$\d+", "", line) for line in lines}


@on_both_versions
def test_every_change_ends_as_hand_written_ddl_does(hbase, p, tmp_path):
    # All cases go through each phase together: one by one they would take ten times as long.
    witness, ours, theirs = hbase.witness, f"{p}A_", f"{p}B_"
    old, new = specs(ours, lambda case: case.old), specs(ours, Case.approved)
    hbase.up(old)
    by_hand(witness, *(case.filled(case.rows, ours) for case in CASES))

    unapproved = hbase.plan(specs(ours, lambda case: case.new))
    found = {it.key.name: sorted(hazard.approval for hazard in it.hazards) for it in unapproved.objects if it.hazards}
    expected = specs(ours, lambda case: case.hazards)["phoenix"]
    assert found == {name.upper(): sorted(lines) for name, lines in expected.items()}
    waiting = [hazard for it in unapproved.objects for hazard in it.hazards if not hazard.is_drop]
    assert len(errors(unapproved.problems)) == len(waiting)

    applied = hbase.up(new)
    snapshots = [step.snapshot for it in applied.objects for step in it.steps if isinstance(step, Snapshot)]
    assert len(snapshots) == sum(case.snapshots for case in CASES)
    assert set(snapshots) <= set(witness.ruby("admin.listSnapshots.map(&:getName)"))
    assert commands(offline_plan(tmp_path, old, new)) == commands(applied)
    openings = witness.openings(ours)
    assert commands(hbase.up(new)) == []
    assert witness.openings(ours) == openings

    results = {query: rows for case in CASES for query, rows in case.filled(case.queries, ours).items()}
    accesses = {query: access for case in CASES for query, access in case.filled(case.plans, ours).items()}
    wrong = [f"{query}: {found}" for query, rows in results.items() if (found := witness.sql(query)) != rows]
    wrong += [
        f"{query}: {found}" for query, access in accesses.items() if access not in (found := explain(witness, query))
    ]

    by_hand(witness, *(case.filled(case.ddl, theirs) for case in CASES))
    made, meant = facts(witness, ours), facts(witness, theirs)
    wrong += [f"{'ours' if fact in made else 'by hand'}: {fact}" for fact in sorted(made ^ meant)]

    adoption = hbase.plan(specs(theirs, lambda case: case.new))
    wrong += [*commands(adoption), *(problem.message for problem in errors(adoption.problems))]
    wrong += [note.text for it in adoption.objects for note in it.notes]
    assert not wrong, "\n".join(wrong)
