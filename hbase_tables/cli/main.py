"""Parses the command line, runs one command, and turns a refusal into text and an exit status."""

import argparse
import importlib
import os
import pkgutil
import sys
from collections.abc import Sequence

from hbase_tables import __version__
from hbase_tables.cli import commands
from hbase_tables.cli.options import REFUSED, show_problems
from hbase_tables.problems import Refusal


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="hbase-tables",
        description="HBase and Phoenix schemas as code. `pulumi up` applies them; this checks and explains them.",
        epilog="Exit status: 0 fine, 1 invalid or refused, 2 usage, 3 when `plan --exit-code` finds changes.",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for found in pkgutil.iter_modules(commands.__path__):
        module = importlib.import_module(f"{commands.__name__}.{found.name}")
        text = module.__doc__ or ""
        subparser = subparsers.add_parser(
            found.name.rstrip("_"),
            help=text.partition("\n")[0],
            description=text,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        subparser.set_defaults(run=module.run, usage_error=subparser.error)
        module.configure(subparser)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    parser = build_parser()
    if "_ARGCOMPLETE" in os.environ:
        import argcomplete

        argcomplete.autocomplete(parser)
    args = parser.parse_args(arguments)
    try:
        status = int(args.run(args))
        sys.stdout.flush()
    except Refusal as refusal:
        show_problems(refusal.problems, args)
        return REFUSED
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        print(f"error: {error}", file=sys.stderr)
        return REFUSED
    return status
