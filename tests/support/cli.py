"""Runs the `hbase-tables` command as a user does."""

import os
import subprocess
import sys


def hbase_tables(*arguments, cwd, status=0, env=None, stdin=None, timeout=300):
    result = subprocess.run(
        [sys.executable, "-P", "-m", "hbase_tables", *map(str, arguments)],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        input=stdin or "",
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    assert "Traceback" not in result.stderr, result.stderr
    assert result.returncode == status, result.stdout + result.stderr
    return result
