"""Column families and replicas that are legal, and probably not what was meant."""

from collections.abc import Iterator

from hbase_tables.lint.rule import Rule
from hbase_tables.lint.stored import family_path, stored_tables
from hbase_tables.model.attributes import TTL
from hbase_tables.model.state import Wanted
from hbase_tables.model.table import TableSpec
from hbase_tables.model.typed import typed
from hbase_tables.problems import Problem, Severity

TTL_MILLISECONDS = Rule(
    "family/ttl-milliseconds",
    Severity.WARNING,
    "A `ttl` with no unit is a round time in milliseconds. HBase counts seconds, so cells live 1,000 times as long.",
)
MANY = Rule(
    "family/many",
    Severity.WARNING,
    "The table has over 3 families. Each adds a memstore and files to every region, and they all split together.",
)
LONG_NAME = Rule(
    "family/long-name",
    Severity.WARNING,
    "A family's name has over 16 bytes, and there is no `data_block_encoding`. Every cell stores the name.",
)
STALE_READS = Rule(
    "replicas/stale-reads",
    Severity.NOTE,
    "The table has region replicas. They serve only reads with TIMELINE consistency, which can be out of date.",
)
RULES = (TTL_MILLISECONDS, MANY, LONG_NAME, STALE_READS)

_MINUTE = 60_000
_ROUND_MINUTES = (1, 5, 10, 15, 30)


def check(wanted: Wanted) -> Iterator[Problem]:
    for spec in stored_tables(wanted):
        table = spec.table
        if len(table.families) > 3:
            consequence = f"{len(table.families)} families mean as many memstores and sets of files in every region"
            yield from MANY.found(spec, ("families",), consequence, "Merge those that are read and expire alike.")
        for name, family in table.families.items():
            if "TTL" in family.attributes:
                yield from _ttl(spec, name, int(family.attributes["TTL"]))
            if len(name.encode()) > 16 and "DATA_BLOCK_ENCODING" not in family.attributes:
                consequence = f"every cell stores the {len(name.encode())} bytes of this family's name"
                remedy = "Use a letter or two for a new family. For one with data:  data_block_encoding: FAST_DIFF"
                yield from LONG_NAME.found(spec, ("families", name), consequence, remedy)
        if "REGION_REPLICATION" in table.attributes:
            consequence = "region replicas serve only TIMELINE reads, and those can miss recent writes"
            remedy = "Make sure that those clients check Result.isStale()."
            yield from STALE_READS.found(spec, ("region_replication",), consequence, remedy)


def _ttl(spec: TableSpec, family: str, seconds: int) -> Iterator[Problem]:
    minutes, rest = divmod(seconds, _MINUTE)
    if rest or (minutes % 60 and minutes not in _ROUND_MINUTES):
        return
    path = family_path(spec, family, "ttl")
    if str(typed(spec, *path)).strip()[-1].isdigit():
        meant, days = TTL.show(str(seconds // 1000)), seconds / 86400
        consequence = f"ttl {seconds} is {meant} in milliseconds, but HBase reads seconds: {round(days, 1):,g} days"
        yield from TTL_MILLISECONDS.found(spec, path, consequence, f"Write the unit:  ttl: {meant}")
