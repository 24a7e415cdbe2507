"""An hbase-site.xml as an entry under `site`."""

import re
from pathlib import Path

from hbase_tables.importers.findings import Findings
from hbase_tables.model.site import SiteSpec
from hbase_tables.problems import SourceFile
from hbase_tables.spec.files import Folder
from hbase_tables.spec.site_xml import read_site_xml


def read_site(file: SourceFile, findings: Findings) -> None:
    path = Path(file.name)
    site = read_site_xml(file, lambda href: Folder(path.parent).read(href))
    for duplicate in site.duplicates:
        message = f"{duplicate.key} is set twice, and the value at {duplicate.used} is the one in force"
        findings.warn(duplicate.ignored, message)
    name = _name(path, findings)
    findings.sites[name] = SiteSpec(
        name=name, properties=site.properties, final=frozenset(site.final), places=site.places
    )


def _name(path: Path, findings: Findings) -> str:
    """`server` or `client`, which mean something to the checks, unless the file has a name of its own."""
    own = re.sub(r"[^a-z0-9]+", "-", path.stem.lower().replace("hbase-site", "")).strip("-")
    folder = re.sub(r"[^a-z0-9]+", "-", path.parent.name.lower()).strip("-")
    first = own or ("client" if "client" in folder else "server")
    names = (
        first,
        f"{first}-{folder}" if folder else first,
        *(f"{first}-{number}" for number in range(2, len(findings.sites) + 3)),
    )
    return next(name for name in names if name not in findings.sites)
