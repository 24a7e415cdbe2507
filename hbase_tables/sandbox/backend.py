"""The real Pulumi CLI on a state folder inside the sandbox."""

import os
import subprocess
import sys
from pathlib import Path

from hbase_tables.model.cluster import SANDBOX
from hbase_tables.problems import Failure
from hbase_tables.sandbox import tools
from hbase_tables.sandbox.server import Sandbox


def environment(sandbox: Sandbox) -> dict[str, str]:
    """Keeps Pulumi away from the user's own login, stacks and plugins."""
    state = sandbox.home / "pulumi" / "state"
    state.mkdir(parents=True, exist_ok=True)
    own = {name: value for name, value in os.environ.items() if name != "PULUMI_STACK"}
    return {
        "PULUMI_CONFIG_PASSPHRASE": SANDBOX,
        "PULUMI_PYTHON_CMD": sys.executable,
        **own,
        "PULUMI_BACKEND_URL": f"file://{state}",
        "PULUMI_HOME": str(sandbox.home / "pulumi" / "home"),
        "PULUMI_SKIP_UPDATE_CHECK": "true",
        "HBASE_TABLES_SANDBOX": str(sandbox.home),
    }


def select_stack(sandbox: Sandbox, project: Path) -> None:
    command = [str(tools.find(tools.PULUMI)), "stack", "select", "--create", "--non-interactive", SANDBOX]
    try:
        result = subprocess.run(
            command, cwd=project, env=environment(sandbox), capture_output=True, text=True, timeout=120
        )
    except subprocess.TimeoutExpired:
        raise Failure("`pulumi stack select` did not finish in 120 s") from None
    if result.returncode:
        raise Failure(
            f"Pulumi could not create the stack {SANDBOX}:\n{result.stderr.strip()}",
            "Run this in a project, beside its Pulumi.yaml. `hbase-tables init DIR` makes one.",
        )
