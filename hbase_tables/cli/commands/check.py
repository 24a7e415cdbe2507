"""Validate and lint the specs, offline."""

import argparse

from hbase_tables.cli import options


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_specs(parser)
    options.add_cluster(parser, "check only this cluster (default: all)")


def run(args: argparse.Namespace) -> int:
    project = options.load(args)
    names = [args.cluster] if args.cluster else project.specs.cluster_names
    counts = {name: len(list(project.checked(name).declarations())) for name in names}
    project.report.refuse_errors()
    options.show_problems(project.report.problems, args)
    print("ok: " + ", ".join(f"{count} objects on {name}" for name, count in counts.items()))
    return options.FINE
