"""Replays DDL in order. A statement that cannot be imported does not hide the others."""

import re
from contextlib import suppress

from hbase_tables.importers.limits import TooMuch
from hbase_tables.importers.passage import Passage
from hbase_tables.importers.phoenix.catalog import Catalog
from hbase_tables.importers.phoenix.reader import Reader
from hbase_tables.importers.phoenix.statements import Statement, statements
from hbase_tables.importers.ruby.values import known
from hbase_tables.importers.syntax import overflow
from hbase_tables.model.phoenix import grammar
from hbase_tables.model.phoenix.names import Name
from hbase_tables.model.phoenix.tokens import Cursor, SqlError
from hbase_tables.problems import BadValue
from hbase_tables.spec.limits import OBJECTS
from hbase_tables.spec.phoenix.sql_text import MAX_CHARACTERS

_SKIPPED = re.compile(
    r"(?i)(upsert|select|delete|update|explain|grant|revoke|show|commit|trace|(?:create|drop)\s+(?:schema|function))\b"
)
_PLACEHOLDER = re.compile(
    r"'[^']*+'|\"[^\"]*+\"|--.*|(\[\[\w+\]\]|%\(?\w*\)?[sd]\b|\$\{?\w+\}?|\{\{? ?\w* ?\}\}?|<\w+>|\?)"
)
_ALTERED = re.compile(r"(?i)(?:ALTER\s+(?:TABLE|VIEW)|\bON)\s+((?:\w+|\"[^\"]+\")(?:\.(?:\w+|\"[^\"]+\"))?)")


def replay_ddl(catalog: Catalog, passage: Passage) -> None:
    schema = ""
    for statement in statements(passage):
        if skipped := _SKIPPED.match(statement.text):
            catalog.findings.skip(statement.at(), " ".join(skipped[1].upper().split()))
            continue
        if len(statement.text) > 4 * MAX_CHARACTERS or len(catalog.drafts) + len(catalog.sequences) > OBJECTS:
            raise overflow(f"a statement is over 1 MiB, or there are over {OBJECTS:,} objects", statement.at())
        try:
            _refuse_placeholders(statement.text)
            schema = Reader(catalog, statement, Cursor(statement.text), schema).run()
        except TooMuch as reason:
            raise overflow(reason, statement.at()) from None
        except BadValue as bad:
            at = statement.at(bad.offset, 1) if isinstance(bad, SqlError) else statement.at()
            catalog.findings.report.error(at, str(bad), bad.remedy)
            _distrust(catalog, statement, schema)
            continue
        if statement.unended:
            message = "no semicolon follows this statement, so Phoenix would refuse the file"
            catalog.findings.warn(statement.at(), message, "It is imported as if there were one.")


def _distrust(catalog: Catalog, statement: Statement, schema: str) -> None:
    with suppress(BadValue):
        if found := _ALTERED.search(statement.text):
            name = grammar.parse_name(found[1])
            if draft := catalog.drafts.get(Name(name.schema or schema, name.name)):
                draft.faithful = False


def _refuse_placeholders(text: str) -> None:
    known(text)
    for found in _PLACEHOLDER.finditer(text):
        if found[1]:
            raise SqlError(found.start(), f"{found[1][:60]} is a placeholder", "Fill it in, and import again.")
