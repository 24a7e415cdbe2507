"""Runs a site file's `install` command."""

import atexit
import os
import signal
import subprocess
import tempfile
from contextlib import suppress
from typing import IO

from hbase_tables.problems import Failure
from hbase_tables.resources.lifeline import exit_with_pulumi

_LAST_BYTES, _LAST_LINES = 4000, 12


def install(name: str, command: str, xml: str, timeout: float, *, confidential: bool) -> None:
    # A pipe would keep us waiting for whatever the command leaves running in the background.
    with tempfile.TemporaryFile() as output:
        status = _run(command, xml.encode(), timeout, subprocess.DEVNULL if confidential else output)
        if status == 0:
            return
        ending = f"did not finish in {timeout:g} s" if status is None else f"exited with status {status}"
        said = _last_words(output)
    remedy = "The next `pulumi up` runs it again." + (" The cluster's `timeout` is its deadline." * (status is None))
    if confidential:
        # It may print the file in any encoding, so no masking would be safe.
        remedy += (
            " Its output is not shown, as the file holds a secret. "
            f"To see it, run the command yourself; `hbase-tables render site {name}` prints the file."
        )
    raise Failure(f"the install command of the site file {name} {ending}:  {command}{said}", remedy)


def _run(command: str, content: bytes, timeout: float, output: int | IO[bytes]) -> int | None:
    """Its exit status, or None if it was ended at the deadline."""
    # With no terminal, ssh and sudo fail at once where they would prompt, and we can end them all.
    process = subprocess.Popen(
        ["/bin/sh", "-c", command], stdin=subprocess.PIPE, stdout=output, stderr=output, start_new_session=True
    )

    def end() -> None:
        if process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)

    atexit.register(end)
    exit_with_pulumi(end)
    try:
        process.communicate(content, timeout)
    except subprocess.TimeoutExpired:
        end()
        with suppress(subprocess.TimeoutExpired):
            process.wait(5)
        return None
    return process.returncode


def _last_words(output: IO[bytes]) -> str:
    output.seek(max(output.seek(0, os.SEEK_END) - _LAST_BYTES, 0))
    return "".join(f"\n  {line}" for line in output.read().decode(errors="replace").splitlines()[-_LAST_LINES:])
