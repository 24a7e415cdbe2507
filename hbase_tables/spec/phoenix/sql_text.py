"""Reads the values that are SQL, and reports each mistake at its own line and column."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any, TypeVar

from hbase_tables.model.phoenix.tokens import Cursor, SqlError, tokenize
from hbase_tables.model.source import Text, text_at
from hbase_tables.problems import Position
from hbase_tables.spec.entry import Context, Overflow

MAX_CHARACTERS = 256 * 1024
"""In one value, such as a table's `columns`."""

T = TypeVar("T")


def read_one(text: Text | None, read: Callable[[Cursor], T], context: Context) -> T | None:
    """None where there is no value, or a bad one, which is reported."""
    if text is None:
        return None
    try:
        cursor = Cursor(_within_limit(text))
        value = read(cursor)
        cursor.finish()
        return value
    except SqlError as error:
        context.report.error(_pointing(text, error.offset), str(error), error.remedy)
        return None


def read_many(texts: Sequence[Text], read: Callable[[Cursor], T], context: Context) -> list[tuple[T, Position]] | None:
    """Items between commas or on lines of their own, each with its place. None if any has a mistake."""
    items: list[tuple[T, Position]] = []
    failed = False
    for line in (line for text in texts for line in _lines(_within_limit(text))):
        try:
            items += [(item, _pointing(line, *span)) for item, span in _items(str(line), read)]
        except SqlError as error:
            context.report.error(_pointing(line, error.offset), str(error), error.remedy)
            failed = True
    return None if failed else items


# Tables share many of their lines, and each cluster reads them again.
@lru_cache(maxsize=1 << 16)
def _items(line: str, read: Callable[[Cursor], Any]) -> list[tuple[Any, tuple[int, int]]]:
    """Each with the offset and the width of its first token."""
    cursor, items = Cursor(_without_comment(line)), []
    cursor.accept(",")
    while not cursor.done:
        first = cursor.peek()
        items.append((read(cursor), (first.start, first.end - first.start)))
        if not (cursor.accept(",") or cursor.done):
            remedy = "Separate items by commas, or give each a line of its own in a block that starts with |."
            raise cursor.unexpected("a comma or the end of the line", remedy)
    return items


def _within_limit(text: Text) -> Text:
    if len(text) > MAX_CHARACTERS:
        raise Overflow(f"this SQL has over {MAX_CHARACTERS:,} characters", "Shorten it.", text.at)
    return text


def _lines(text: Text) -> Iterator[Text]:
    if "\n" not in text:
        yield text
        return
    file = text.at.file
    for number, line in enumerate(text.split("\n"), text.at.line + 1):
        # In a block, each line of the value is a line of the file. Any other scalar is placed as a whole.
        typed = file.lines[number - 1] if number <= len(file.lines) else ""
        column = typed.find(line)
        yield text_at(line, Position(file, number, column + 1, len(line)) if column >= 0 else text.at)


def _without_comment(line: str) -> str:
    """Inside a block, YAML leaves a # comment in the text."""
    if "#" in line:
        try:
            tokenize(line)
        except SqlError as error:
            if line[error.offset] == "#":
                return line[: error.offset]
    return line


def _pointing(text: Text, offset: int, width: int = 1) -> Position:
    at = text.at
    if 0 < at.line <= len(at.file.lines):
        # The value may follow a quote, or differ from what was typed.
        start = at.file.lines[at.line - 1].find(text, at.column - 1, at.column + len(text))
        if start >= 0:
            return Position(at.file, at.line, start + offset + 1, width)
    return at
