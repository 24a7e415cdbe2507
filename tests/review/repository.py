"""A Git repository with a project in it."""

import contextlib
import io
import json
import os
import subprocess
from unittest.mock import patch

from hbase_tables.cli.main import main
from tests.support.specs import write_specs

IDENTITY = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]


def git(folder, *arguments):
    command = ["git", *IDENTITY, *map(str, arguments)]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True, timeout=60).stdout.strip()


def run(*arguments, cwd, status=0, env=None):
    """The command line, in this process: starting Python would take most of each test's time."""
    out, err = io.StringIO(), io.StringIO()
    with contextlib.chdir(cwd), patch.dict(os.environ, env or {}), patch("sys.stdout", out), patch("sys.stderr", err):
        returned = main([*map(str, arguments)])
    assert returned == status, out.getvalue() + err.getvalue()
    return subprocess.CompletedProcess(arguments, status, out.getvalue(), err.getvalue())


class Repository:
    def __init__(self, top, project="."):
        self.top, self.project = top, top / project
        self.project.mkdir(parents=True, exist_ok=True)
        git(top, "init", "-q", "-b", "main")

    def write(self, specs, name="main.yaml"):
        write_specs(self.project, specs, name)
        return self

    def commit(self, specs=None):
        if specs is not None:
            self.write(specs)
        git(self.top, "add", "-A")
        git(self.top, "commit", "-q", "--allow-empty", "-m", "Edit")
        return self

    def plan(self, *arguments, base="main", status=0, env=None):
        return run("plan", f"--base={base}", *arguments, cwd=self.project, status=status, env=env)

    def json(self, *arguments, **options):
        return json.loads(self.plan("--format", "json", *arguments, **options).stdout)


def commands(report, plan=0):
    return [command["text"] for it in report["plans"][plan]["objects"] for command in it["commands"]]
