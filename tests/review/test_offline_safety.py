"""A spec, now or in the base, cannot make an offline command run a program, read outside or print a variable."""

import pytest

from hbase_tables.cli.main import main
from tests.review.repository import Repository

SECRET = "s3cret-of-this-machine"
COMMANDS = [
    *(["plan", "--base", "main", "--format", name] for name in ("text", "markdown", "json", "github")),
    ["check"],
    ["regions", "t"],
    ["render", "shell"],
    ["render", "site", "server"],
]


def table(**fields):
    return {"tables": {"t": {"families": ["d"], **fields}}}


def attempts(outside, mark):
    return {
        "shell": {**table(), "clusters": {"prod": {"shell": f"touch {mark}", "id": "any"}}},
        "install": {**table(), "site": {"server": {"properties": {"a": "b"}, "install": f"touch {mark}"}}},
        "secret": {
            **table(configuration={"key": {"env": "PRIVATE"}}),
            "site": {"server": {"properties": {"a": {"env": "PRIVATE"}, "b": "${env.PRIVATE}"}}},
        },
        "template": table(description="{{ cycler.__init__.__globals__.os.environ }} {{ env.PRIVATE }}"),
        "tag": f"tables: !!python/object/apply:os.system ['touch {mark}']",
        "absolute": table(split={"file": str(outside)}),
        "relative": table(split={"file": "../../outside.yaml"}),
        "link": table(split={"file": "link.txt"}),
        "hidden": table(split={"file": "../.env"}),
        "base": {**table(), "site": {"server": {"base": str(outside)}}},
        "linked spec": table(),
    }


@pytest.mark.parametrize("in_base", [False, True])
@pytest.mark.parametrize("name", attempts("", ""))
def test_nothing_runs_and_nothing_leaks(tmp_path, monkeypatch, capfd, name, in_base):
    outside, mark = tmp_path / "outside.yaml", tmp_path / "ran"
    outside.write_text(f"{SECRET}\n")
    repository = Repository(tmp_path / "project")
    if not in_base:
        repository.commit(table())
    (repository.project / ".gitignore").write_text(".env\n")
    (repository.project / ".env").write_text(f"{SECRET}\n")
    link = repository.project / "specs" / ("link.yaml" if name == "linked spec" else "link.txt")
    repository.write(attempts(outside, mark)[name])
    link.symlink_to(outside)
    if in_base:
        repository.commit().write(table(split={"keys": ["m"], "enforce": True}))
        link.unlink()
    monkeypatch.chdir(repository.project)
    monkeypatch.setenv("PRIVATE", SECRET)
    for command in COMMANDS:
        assert main(command) in (0, 1)
        printed = "".join(capfd.readouterr())
        assert printed
        assert SECRET not in printed
    assert not mark.exists()
