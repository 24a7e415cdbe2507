"""The speed targets, each side by side with its baseline."""

import subprocess
import sys
from pathlib import Path

from benchmarks.bench import Bench, faster, share, within
from benchmarks.schemas import alters, creates, write_tables

LIST = "stock shell running `list`"
IDLE_PROGRAM = """
from pulumi import dynamic
from idle import Idle

class Thing(dynamic.Resource):
    pass

for number in range(1000):
    Thing(Idle(), f"r{number}", {"name": str(number)})
"""
IDLE_PROVIDER = """
from pulumi import dynamic

class Idle(dynamic.ResourceProvider):
    serialize_as_secret_always = False

    def create(self, props):
        return dynamic.CreateResult(props["name"], props)
"""


def deploy(bench: Bench) -> None:
    # Neither side should pay for a cold server.
    warm = bench.project("warm")
    for versions in (1, 2):
        write_tables(warm, "warm", 20, 4, versions)
        bench.up(warm)

    project = bench.project("hundred")
    write_tables(project, "ours", 100, 4)
    created = bench.up(project)
    script = bench.shell("\n".join(creates("theirs", 100, 4)))
    faster("create 100 tables", created, "one script", script, 4)
    faster("its floor", bench.floor(creates("floor", 100, 4), 32), "one script", script, 4)
    write_tables(project, "ours", 100, 4, versions=2)
    altered = bench.up(project)
    script = bench.shell("\n".join(alters("theirs", 100)))
    faster("alter 100 tables", altered, "one script", script, 10)
    faster("its floor", bench.floor(alters("floor", 100), 8), "one script", script, 10)
    for work, ours, lines in (("create", created, creates("each", 10, 4)), ("alter", altered, alters("each", 10))):
        faster(f"{work} 100 tables", ours, "one shell per table", 10 * sum(map(bench.shell, lines)), 30)
    planned = bench.cli(project, "plan", "--cluster", "sandbox", "--exit-code")
    share("`plan --cluster`, 100 tables", planned, LIST, bench.shell("list", runs=3), 1)


def offline(bench: Bench) -> None:
    listing = bench.shell("list", runs=3)
    project = bench.project("review")
    write_tables(project, "t", 1000, 10)
    share("`check`, 1,000 tables", bench.cli(project, "check"), LIST, listing, 0.3)
    commit(project)
    write_tables(project, "t", 1000, 10, first_ttl=60)
    share("`plan --base`, 1,000 tables", bench.cli(project, "plan", "--base", "HEAD"), LIST, listing, 0.5)
    nothing = bench.time([sys.executable, "-c", "pass"], runs=9)
    example = bench.cli(Path(__file__).parent.parent, "check", runs=9)
    within("`check` of the example", example, "`python -c pass`", nothing, 0.3)


def thousand(bench: Bench) -> None:
    project, idle = bench.project("thousand"), bench.project("idle", IDLE_PROGRAM)
    (idle / "idle.py").write_text(IDLE_PROVIDER)
    write_tables(project, "big", 1000, 10)
    print(f"| first `up` of 1,000 idle resources, on a local backend | {bench.up(idle):.0f} s | | | | | |", flush=True)
    bench.up(project, PULUMI_SKIP_CHECKPOINTS="true", PULUMI_EXPERIMENTAL="true")
    listing = bench.shell("list", runs=3)
    planned = bench.cli(project, "plan", "--cluster", "sandbox", "--exit-code")
    share("`plan --cluster`, 1,000 tables, 10,000 regions", planned, LIST, listing, 2)
    floor = bench.pulumi(idle, "preview", runs=3) + bench.shell("", runs=3)
    previewed = bench.pulumi(project, "preview", "--expect-no-changes", runs=3)
    share("`pulumi preview`, 1,000 tables", previewed, "1,000 idle resources and a shell start", floor, 1.3)
    imported = bench.cli(bench.project("empty"), "import", "--cluster", "sandbox", "--out", "found", runs=1)
    share("`import --cluster`, 1,000 tables", imported, "`plan --cluster`", planned, 1.3)


def commit(project: Path) -> None:
    identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.com"]
    for arguments in (["init"], ["add", "."], [*identity, "commit", "-m", "base"]):
        subprocess.run(["git", *arguments], cwd=project, check=True, capture_output=True, timeout=60)
