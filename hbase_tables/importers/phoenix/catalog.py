"""The objects that the statements so far would have made."""

from dataclasses import dataclass, field

from hbase_tables.importers.findings import Findings
from hbase_tables.importers.limits import Budget
from hbase_tables.importers.phoenix.options import Descriptor
from hbase_tables.importers.phoenix.splits import Point
from hbase_tables.importers.phoenix.statements import Statement
from hbase_tables.model.phoenix.lineage import Lineage
from hbase_tables.model.phoenix.names import ColumnName, Name
from hbase_tables.model.phoenix.objects import Relation
from hbase_tables.problems import Position

_LINEAGE = 64


@dataclass
class Draft:
    relation: Relation
    at: Position
    description: str
    descriptor: Descriptor = field(default_factory=Descriptor)
    index_descriptors: dict[str, Descriptor] = field(default_factory=dict)
    points: list[Point] = field(default_factory=list)
    remarks: dict[ColumnName, str] = field(default_factory=dict)
    """The comments after columns."""
    faithful: bool = True


@dataclass
class Catalog:
    findings: Findings
    budget: Budget = field(default_factory=Budget)
    drafts: dict[Name, Draft] = field(default_factory=dict)
    sequences: dict[Name, tuple[dict[str, str], Statement]] = field(default_factory=dict)

    def lineage(self, relation: Relation) -> Lineage:
        chain = [relation]
        while chain[0].parent in self.drafts and chain[0].parent and len(chain) < _LINEAGE:
            chain.insert(0, self.drafts[chain[0].parent].relation)
        return Lineage(tuple(chain))
