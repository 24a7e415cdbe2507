"""A wheel and a Git URL, each installed outside the checkout, make a project that deploys."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from hbase_tables import __version__
from tests.review.repository import Repository, git

ROOT = Path(__file__).parents[2]


def call(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "VIRTUAL_ENV")}
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """The checkout as it is now, committed."""
    folder = tmp_path_factory.mktemp("source") / "hbase-tables"
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".git", ".venv", ".*_cache", "__pycache__"))
    return Repository(folder).commit().top


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """The bin of an environment with no pip, as uv makes them. The first install brings the dependencies."""
    folder = tmp_path_factory.mktemp("venv")
    call(sys.executable, "-m", "venv", "--without-pip", folder, cwd=folder)
    return folder / "bin"


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_installation_makes_a_project_that_deploys(hbase, t, tmp_path, source, programs, way):
    if way == "wheel":
        call(sys.executable, "-m", "build", "--outdir", tmp_path, source, cwd=tmp_path)
        given = origin = next(tmp_path.glob("*.whl")).as_uri()
    else:
        given = f"git+{source.as_uri()}"
        origin = f"{given}@{git(source, 'rev-parse', 'HEAD')}"
    pip = (sys.executable, "-m", "pip", "--python", programs / "python", "--quiet")
    call(*pip, "uninstall", "--yes", "hbase-tables", cwd=tmp_path)
    call(*pip, "install", "--no-compile", given, cwd=tmp_path)

    command, project = programs / "hbase-tables", tmp_path / t
    assert list(programs.parent.glob("lib/*/site-packages/hbase_tables/py.typed"))
    assert call(command, "--version", cwd=tmp_path) == f"hbase-tables {__version__}\n"
    assert "CI cannot reach" in call(command, "init", project, cwd=tmp_path)
    assert (project / "requirements.txt").read_text().endswith(f"\nhbase-tables @ {origin}\n")
    assert len(list(project.glob(".github/workflows/*.yml"))) == 4

    tables = project / "specs" / "tables.yaml"
    tables.write_text(tables.read_text().replace("app:events", f"{t}app:events"))
    call(command, "sandbox", "pulumi", "up", "--yes", "--skip-preview", cwd=project)
    assert hbase.witness.boundaries(f"{t}app:events") == [b"40000000", b"80000000", b"c0000000"]
    assert "7776000 SECONDS" in hbase.witness.shown(f"{t}app:events")
    hbase.witness.drop_tables(t)
    hbase.witness.run(f"drop_namespace '{t}app'")
