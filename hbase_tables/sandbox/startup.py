"""`sandbox start` and `reset`: brings a sandbox to the version and the site properties that its project wants."""

import textwrap
from dataclasses import replace
from pathlib import Path

from hbase_tables.model.cluster import SANDBOX
from hbase_tables.problems import Problem, Refusal, Report, Severity
from hbase_tables.render.problems import printable
from hbase_tables.sandbox import tools
from hbase_tables.sandbox.server import DEFAULT_VERSION, Sandbox
from hbase_tables.sandbox.site import Admitted, admit, project_properties
from hbase_tables.spec.specs import Specs


def bring_up(
    sandbox: Sandbox, specs: Path | None, *, version: str | None, query_server_port: int | None, erase: bool
) -> bool:
    """Returns whether HBase had to start."""
    version = (version or sandbox.version or DEFAULT_VERSION) if erase else sandbox.version_to_start(version)
    admitted = admit(_site_properties(specs), version)
    port = sandbox.query_server.port if query_server_port is None else query_server_port
    if erase:
        sandbox.erase()
    elif sandbox.process() and sandbox.properties not in (None, admitted.properties):
        tools.say("The site properties have changed, so the sandbox restarts. Its tables stay.")
        sandbox.stop()
    if not sandbox.process():
        _explain(admitted)
    started = sandbox.start(version, admitted.properties)
    if port is not None:
        sandbox.query_server.start(port)
    return started


def _site_properties(folder: Path | None) -> dict[str, str]:
    """Only `clusters` and `site` are built. A sandbox is also of use before there are any specs."""
    if folder is None or not folder.is_dir():
        return {}
    report = Report()
    try:
        specs = Specs.from_folder(folder, report)
        sites = {section: each if section == "site" else [] for section, each in specs.definitions.items()}
        wanted = replace(specs, definitions=sites).wanted(SANDBOX)
        report.refuse_errors()
    except Refusal as refusal:
        if str(refusal) == f"{folder} declares nothing":
            return {}
        way_out = Problem("--no-site starts the sandbox without the site properties", severity=Severity.NOTE)
        raise Refusal([*refusal.problems, way_out]) from None
    return project_properties(wanted)


def _explain(admitted: Admitted) -> None:
    if count := len(admitted.properties):
        tools.say(f"The sandbox takes {count} of the project's site properties.")
    for reason, keys in admitted.left_out.items():
        line = printable(f"Left out, as {reason}: {', '.join(keys)}")
        tools.say(textwrap.fill(line, 120, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False))
