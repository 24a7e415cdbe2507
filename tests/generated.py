"""The files that follow from the code. `make generate` writes them, and a test finds stale ones."""

import json
from pathlib import Path

from hbase_tables.spec.schema import editor_schema

ROOT = Path(__file__).parent.parent


def generated():
    return {"schemas/spec.schema.json": json.dumps(editor_schema(), indent=1) + "\n"}


if __name__ == "__main__":
    for name, text in generated().items():
        (ROOT / name).write_text(text)
