"""Show what `pulumi up` would do now."""

import argparse

from hbase_tables.cli import options
from hbase_tables.problems import errors


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_specs(parser)
    options.add_cluster(parser, "read this live cluster")
    parser.add_argument("--exit-code", action="store_true", help="exit with 3 if there are changes")


def run(args: argparse.Namespace) -> int:
    from hbase_tables.render.report import plan_text

    if not args.cluster:
        args.usage_error("name a cluster with --cluster")
    project = options.load(args)
    wanted = project.checked(args.cluster)
    with project.connect(wanted.cluster, options.progress) as session:
        plan = project.plan(wanted, session)
    print(plan_text(plan), flush=True)
    options.show_problems(plan.problems, args)
    if errors(plan.problems):
        return options.REFUSED
    return options.CHANGES if args.exit_code and plan.changed else options.FINE
