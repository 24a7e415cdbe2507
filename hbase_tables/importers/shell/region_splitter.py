"""`hbase org.apache.hadoop.hbase.util.RegionSplitter TABLE ALGORITHM -c N -f FAMILIES`."""

import argparse
import re
from typing import NoReturn

from hbase_tables.importers.ruby.values import known
from hbase_tables.importers.shell.descriptor import Draft, FamilyDraft
from hbase_tables.importers.shell.replay import Replay
from hbase_tables.importers.shell.splits import by_algorithm, to_bytes_binary
from hbase_tables.model.names import parse_family_name, parse_table_name
from hbase_tables.problems import BadValue, Position

CLASS = "org.apache.hadoop.hbase.util.RegionSplitter"
_USAGE = "Write it as  RegionSplitter TABLE ALGORITHM -c REGIONS -f FAMILY:FAMILY"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BadValue("these are not arguments that RegionSplitter takes", _USAGE)


def read_region_splitter(words: list[str], at: Position, description: str, replay: Replay) -> None:
    parser = _Parser(add_help=False, allow_abbrev=False)
    for name in ("table", "algorithm", "-c", "-f", "-D", "-o", "--firstrow", "--lastrow"):
        parser.add_argument(name)
    for name in ("-r", "--risky"):
        parser.add_argument(name, action="store_true")
    given = parser.parse_args([known(word) for word in words[:100]])
    if given.r:
        replay.findings.skip(at, "a rolling split")
        return
    if not (given.f and re.fullmatch(r"[0-9]{1,9}", given.c or "") and int(given.c) > 1):
        raise BadValue("RegionSplitter creates a table only with -f, and with -c above 1", _USAGE)
    bounds = (to_bytes_binary(bound) if bound else None for bound in (given.firstrow, given.lastrow))
    split = by_algorithm(given.algorithm, int(given.c), *bounds)
    families = {parse_family_name(name): FamilyDraft() for name in given.f.rstrip(":").split(":")}
    replay.add(parse_table_name(given.table), Draft(at, description, families=families, split=split))
