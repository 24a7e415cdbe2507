"""Run a real local HBase with Phoenix, and Pulumi against it.

Specs know it as the cluster `sandbox`. Each project has its own, in the user's cache folder.
"""

import argparse
import os
from typing import TYPE_CHECKING, NoReturn

from hbase_tables.cli import options

if TYPE_CHECKING:
    from pathlib import Path

    from hbase_tables.sandbox.server import Sandbox


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_specs(parser)
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    for name, meaning in (
        ("start", "start it, with the tables that it had"),
        ("reset", "start it anew, empty"),
    ):
        action = actions.add_parser(name, help=meaning)
        action.add_argument("--hbase", choices=("2.6", "2.4"), help="its version (default: as before, or 2.6)")
    actions.add_parser("stop", help="stop it, and keep its tables")
    for name, meaning in (("shell", "open its HBase shell"), ("pulumi", "run the Pulumi CLI on its stack")):
        # Every option after the action belongs to the other program.
        action = actions.add_parser(name, help=meaning, prefix_chars="\0", add_help=False)
        action.add_argument("arguments", nargs=argparse.REMAINDER, metavar="ARGS")


def run(args: argparse.Namespace) -> int:
    from hbase_tables.sandbox.server import Sandbox
    from hbase_tables.spec.files import Folder

    project = Folder.around(args.specs).root
    sandbox = Sandbox.of(project)
    if args.action == "stop":
        print("The sandbox has stopped." if sandbox.stop() else "The sandbox was not running.")
    elif args.action == "shell":
        sandbox.require_running()
        os.execv(sandbox.launcher, [str(sandbox.launcher), "shell", *args.arguments])
    elif args.action == "pulumi":
        _pulumi(sandbox, project, args.arguments)
    else:
        version = args.hbase or sandbox.version
        if args.action == "reset":
            sandbox.erase()
        started = sandbox.start(version)
        print(f"The sandbox is {'now' if started else 'already'} running HBase {sandbox.version}.")
    return options.FINE


def _pulumi(sandbox: "Sandbox", project: "Path", arguments: list[str]) -> NoReturn:
    from hbase_tables.sandbox import backend, tools

    backend.select_stack(sandbox, project)
    program = tools.find(tools.PULUMI)
    os.chdir(project)
    os.execve(program, [str(program), *arguments], backend.environment(sandbox))
