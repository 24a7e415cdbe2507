"""What the commands share: options, exit statuses, and where problems and progress go."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from hbase_tables.problems import Problem

if TYPE_CHECKING:
    from hbase_tables.project import Project

FINE, REFUSED, CHANGES = 0, 1, 3


def add_specs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--specs",
        type=Path,
        default=Path("specs"),
        metavar="DIR",
        help="the folder of specs (default: specs)",
    )


def add_cluster(parser: argparse.ArgumentParser, meaning: str) -> None:
    parser.add_argument("--cluster", metavar="NAME", help=meaning)


def load(args: argparse.Namespace) -> "Project":
    from hbase_tables.project import Project

    return Project.load(args.specs)


def one_cluster(project: "Project", args: argparse.Namespace) -> str:
    """For an offline command: the cluster that was named, or the only one there is."""
    names = project.specs.cluster_names
    if not args.cluster and len(names) > 1:
        args.usage_error(f"the specs have several clusters, so choose one with --cluster: {', '.join(names)}")
    return str(args.cluster or names[0])


def show_problems(problems: Sequence[Problem], args: argparse.Namespace) -> None:
    from hbase_tables.render.problems import problems_text

    if problems:
        print(problems_text(problems), file=sys.stderr)


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
