"""Quoting for POSIX sh."""

import shlex


def word(value: object) -> str:
    return shlex.quote(str(value))
