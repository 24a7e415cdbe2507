"""Print the script that builds an empty cluster, or a site file."""

import argparse

from hbase_tables.cli import options


def configure(parser: argparse.ArgumentParser) -> None:
    kinds = parser.add_subparsers(dest="what", required=True, metavar="WHAT")
    for name, meaning in (("shell", "commands for `hbase shell -n`"), ("sql", "Phoenix DDL")):
        subparser = kinds.add_parser(name, help=meaning)
        options.add_specs(subparser)
        options.add_cluster(subparser, "the cluster whose vars and overrides apply")


def run(args: argparse.Namespace) -> int:
    from hbase_tables.plan.assume import EMPTY
    from hbase_tables.plan.planner import plan
    from hbase_tables.render.statements import statement_text

    project = options.load(args)
    wanted = project.wanted(options.one_cluster(project, args))
    for step in (step for it in plan(EMPTY, wanted).objects for step in it.steps):
        if step.language == args.what:
            print(statement_text(step) + (";" if args.what == "sql" else ""))
    return options.FINE
