"""Starts, stops and resets the HBase of one project's sandbox."""

import hashlib
import json
import os
import shutil
import socket
import subprocess
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hbase_tables.problems import Failure
from hbase_tables.sandbox import tools

if TYPE_CHECKING:
    import psutil

DEFAULT_VERSION = "2.6"
VERSIONS = ("2.6", "2.4")
START_TIMEOUT = 180
_READY = b"Master has completed initialization"


@dataclass(frozen=True)
class Sandbox:
    home: Path

    @classmethod
    def of(cls, project: Path) -> "Sandbox":
        if chosen := os.environ.get("HBASE_TABLES_SANDBOX"):
            return cls(Path(chosen).absolute())
        project = project.resolve()
        return cls(tools.cache_folder() / "sandboxes" / hashlib.sha256(bytes(project)).hexdigest()[:12])

    @property
    def launcher(self) -> Path:
        """Works like HBase's `bin/hbase`: takes `shell`, `master`, or a Java class."""
        return self.home / "hbase"

    @property
    def log(self) -> Path:
        return self.home / "master.log"

    @property
    def version(self) -> str | None:
        """The version that wrote the data, if there is any."""
        return self._record().get("version")

    def process(self) -> "psutil.Process | None":
        import psutil

        try:
            process = psutil.Process(self._record()["pid"])
            # The id may have been reused since.
            return process if f"-Dhbase.sandbox={self.home}" in process.cmdline() else None
        except (KeyError, psutil.Error):
            return None

    def require_running(self) -> None:
        if not self.process():
            raise Failure("the sandbox is not running", "Start it:  hbase-tables sandbox start")

    def start(self, version: str | None = None, properties: Mapping[str, str] | None = None) -> bool:
        """Returns whether it had to. `properties` go into hbase-site.xml, below the sandbox's own."""
        from filelock import FileLock

        from hbase_tables.sandbox.layout import write_layout

        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(self.home / "lock"):
            version = version or self.version or DEFAULT_VERSION
            if self.version not in (None, version):
                raise Failure(
                    f"the sandbox holds data of HBase {self.version}",
                    f"To delete it and change version:  hbase-tables sandbox reset --hbase {version}",
                )
            if self.process():
                return False
            port = _free_port()
            write_layout(self.home, version, port, properties or {})
            tools.say(f"Starting HBase {version} with ZooKeeper on 127.0.0.1:{port}")
            with self.log.open("w") as log:
                master = subprocess.Popen(
                    [self.launcher, "master"],
                    cwd=self.home,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=subprocess.STDOUT,
                    start_new_session=True,
                )
            (self.home / "sandbox.json").write_text(json.dumps({"version": version, "pid": master.pid}))
            self._await(master)
        return True

    def stop(self) -> bool:
        """Returns whether it was running."""
        if not (process := self.process()):
            return False
        # A local disk does not keep the write-ahead log safe, so let the regions flush.
        process.terminate()
        self._await_exit(60)
        self.kill()
        return True

    def kill(self) -> None:
        if process := self.process():
            process.kill()
            self._await_exit(10)

    def erase(self) -> None:
        """Deletes the tables and the Pulumi state. Only what the sandbox wrote goes."""
        self.kill()
        for folder in ("data", "pulumi"):
            shutil.rmtree(self.home / folder, ignore_errors=True)
        (self.home / "sandbox.json").unlink(missing_ok=True)

    def _await_exit(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while self.process() and time.monotonic() < deadline:
            time.sleep(0.05)

    def _await(self, master: "subprocess.Popen[bytes]") -> None:
        deadline = time.monotonic() + START_TIMEOUT
        while _READY not in self.log.read_bytes():
            if master.poll() is not None or time.monotonic() > deadline:
                master.kill()
                lines = self.log.read_text(errors="replace").splitlines()
                last = [line for line in lines if not line.startswith("\t")][-8:]
                raise Failure("HBase did not start:\n" + "\n".join(last), f"The whole log is {self.log}.")
            time.sleep(0.2)

    def _record(self) -> dict[str, Any]:
        path = self.home / "sandbox.json"
        return json.loads(path.read_text()) if path.exists() else {}


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])
