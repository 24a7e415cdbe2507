"""A file of real keys, one to a line. It is streamed, so it can have any size."""

import sys
from collections.abc import Callable, Iterator
from functools import partial

from hbase_tables.keys.escape import MAX_KEY_LENGTH
from hbase_tables.problems import BadValue, Failure, Position, SourceFile

MOST_LINE_CHARACTERS = 4 * MAX_KEY_LENGTH
"""The longest key, with every byte escaped."""


def read_keys(path: str, parse: Callable[[str], bytes]) -> Iterator[bytes]:
    """`-` is standard input."""
    file = SourceFile("standard input" if path == "-" else path)
    number, begun = 0, False
    try:
        with open(sys.stdin.fileno() if path == "-" else path, encoding="utf-8-sig", closefd=path != "-") as lines:
            for raw in iter(partial(lines.readline, MOST_LINE_CHARACTERS + 1), ""):
                number, line = number + 1, raw.removesuffix("\n")
                if len(line) > MOST_LINE_CHARACTERS or "\0" in line:
                    raise BadValue("this line is too long for a key, or has NUL bytes", _ESCAPED)
                if line.strip():
                    if not begun:
                        _check_first(line)
                    begun = True
                    yield parse(line)
    except BadValue as bad:
        raise Failure(str(bad), bad.remedy, Position(file, number)) from None
    except UnicodeDecodeError:
        raise Failure("the file is not UTF-8", _ESCAPED, Position(file)) from None
    except OSError as error:
        raise Failure(f"cannot read the file: {error.strerror}", "Check its path.", Position(file)) from None
    if not begun:
        raise Failure("the sample has no keys", "Put one on each line.", Position(file))


_ESCAPED = "Save it as UTF-8, with one key on each line and other bytes written as \\x80."


def _check_first(line: str) -> None:
    """One binary key in a hundred begins or ends like this, so only the first line is doubted."""
    if line.startswith("#"):
        raise BadValue("this line could be a comment or a key", "Delete a comment. Start a key with \\x23, not #.")
    if line != line.strip():
        remedy = "Take the padding off every line, or write a space that is part of this key as \\x20."
        raise BadValue("this key starts or ends with white space", remedy)
