"""Quoting for Phoenix SQL."""


def string(value: str) -> str:
    return "'" + value.replace("\\", "\\\\").replace("'", "''") + "'"
