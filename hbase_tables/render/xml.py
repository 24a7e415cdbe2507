"""Quoting for XML."""

# A parser would turn a bare carriage return into a line feed.
_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"})


def text(value: str) -> str:
    return value.translate(_ESCAPES)
