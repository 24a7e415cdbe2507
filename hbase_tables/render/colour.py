"""Colours the text reports for a terminal, line by line, after users' text has been made printable."""

import re

_LINES = (
    (r"Plan for .*", "1"),
    (r"\+ .*", "1;32"),
    (r"~ .*", "1;33"),
    (r"- .*", "1;31"),
    (r"    \+ .*", "32"),
    (r"    ~ .*", "33"),
    (r"    - .*", "31"),
    (r"    ! NOT APPROVED.*", "1;31"),
    (r"    ! .*", "1;35"),
    (r"    > .*(?:\n {6}.*)*", "36"),
    (r"(?:\S.*?: )??error:", "1;31"),
    (r"(?:\S.*?:\d+: )?warning:", "1;33"),
    (r"(?:\S.*?:\d+: | *)note:", "1;34"),
    (r" +\| +\^+$", "1;35"),
)


def coloured(text: str) -> str:
    pattern = re.compile("|".join(f"(^{line})" for line, _ in _LINES), re.MULTILINE)
    return pattern.sub(lambda found: f"\x1b[{_LINES[(found.lastindex or 0) - 1][1]}m{found[0]}\x1b[0m", text)
