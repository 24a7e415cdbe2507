"""One hbase-site.xml."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar

from hbase_tables.model.declaration import Declaration, Kind


@dataclass(frozen=True, kw_only=True)
class SiteSpec(Declaration):
    kind: ClassVar[Kind] = Kind.SITE

    properties: Mapping[str, str] = field(default_factory=dict)


def server_properties(sites: Mapping[str, SiteSpec]) -> Mapping[str, str]:
    """What the project's site files say of the servers."""
    return sites["server"].properties if "server" in sites else {}
