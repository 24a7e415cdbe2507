"""The Phoenix Query Server of a sandbox, for thin clients."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from hbase_tables.bundled import TEMPLATES
from hbase_tables.sandbox import tools
from hbase_tables.sandbox.daemon import Daemon, free_port

if TYPE_CHECKING:
    import psutil

_READY = b"Query Server is listening"


@dataclass(frozen=True)
class QueryServer:
    home: Path
    launcher: Path

    @property
    def port(self) -> int | None:
        """None unless it is running."""
        return self._daemon.record["port"] if self.process() else None

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def process(self) -> "psutil.Process | None":
        return self._daemon.process()

    def start(self, port: int = 0) -> None:
        """The sandbox must be running. Port 0 is any free one."""
        from filelock import FileLock

        from hbase_tables.sandbox import jars

        with FileLock(self.home / "lock"):
            if self.process() and port in (0, self.port):
                return
            self.stop()
            jar = next(jars.fetch(jars.QUERY_SERVER).glob("*.jar"))
            port = port or free_port()
            tools.say(f"Starting the Phoenix Query Server on 127.0.0.1:{port}")
            java = [self._daemon.marker, f"-Djava.io.tmpdir={self.home}/data/tmp", "-XX:TieredStopAtLevel=1"]
            script = TEMPLATES / "sandbox" / "query_server.rb"
            command: list[str | Path] = [self.launcher, *java, "org.jruby.Main", script, jar, str(port)]
            self._daemon.start(command, _READY, {"port": port}, "If the port is taken, give --query-server another.")

    def stop(self) -> None:
        # It holds no data.
        self._daemon.stop(patience=0)

    @property
    def _daemon(self) -> Daemon:
        marker = f"-Dhbase.sandbox.queryserver={self.home}"
        return Daemon("the Query Server", self.home / "query-server.json", self.home / "query-server.log", marker)
