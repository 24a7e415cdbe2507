"""What the few programs that scripts use to make text would print. None means that we cannot tell."""

import re
import string
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

from hbase_tables.importers.bash.variables import OPTIONAL_GAPS, settled
from hbase_tables.importers.limits import Budget
from hbase_tables.importers.passage import GAP, GAPS
from hbase_tables.importers.ruby.literals import sprintf
from hbase_tables.importers.ruby.methods import COMPARISONS
from hbase_tables.problems import BadValue

_CONTROLS = dict(zip("abefnrtv\\", "\a\b\x1b\f\n\r\t\v\\", strict=True))
_CLASSES = {"[:lower:]": string.ascii_lowercase, "[:upper:]": string.ascii_uppercase}
_NUMERIC = {"-lt": "<", "-le": "<=", "-gt": ">", "-ge": ">="}
_ANY_GAP = re.compile(f"{GAPS.pattern}|{OPTIONAL_GAPS.pattern}")


def unescape(text: str, *, quotes: bool = False) -> str:
    """As `echo -e` does. `printf` and $'...' also take an escaped quote."""

    def character(found: re.Match[str]) -> str:
        if found[1] or found[2]:
            byte = int(found[1], 16) if found[1] else int(found[2], 8) & 0xFF
            return bytes([byte]).decode(errors="surrogateescape")
        return found[3] if quotes and found[3] in "'\"" else _CONTROLS.get(found[3], found[0])

    octal = "[0-7]{1,3}" if quotes else "0[0-7]{0,3}"
    return re.sub(rf"\\(?:x([0-9A-Fa-f]{{1,2}})|({octal})|(.))", character, text)


def printf(arguments: Sequence[str], budget: Budget) -> str | None:
    if not arguments or arguments[0].startswith("-") or "%c" in arguments[0]:
        return None
    pattern, values = unescape(arguments[0], quotes=True), arguments[1:]
    count = pattern.replace("%%", "").count("%")
    starts = range(0, len(values), count) if count and values else [0]
    budget.items(len(starts))
    budget.text(len(pattern) * len(starts))
    try:
        return "".join(sprintf(pattern, [*values[start : start + count], *[""] * count], budget) for start in starts)
    except BadValue:
        return None


def seq(arguments: Sequence[str], budget: Budget) -> str | None:
    pads = arguments[:1] == ["-w"]
    bounds = arguments[pads:]
    if not 1 <= len(bounds) <= 3 or not all(re.fullmatch(r"[0-9]{1,18}", bound) for bound in bounds):
        return None
    first, step = int(bounds[0]) if len(bounds) > 1 else 1, int(bounds[1]) if len(bounds) > 2 else 1
    if not step:
        return None
    budget.items((int(bounds[-1]) - first) // step + 1)
    width = max(len(bounds[0]), len(bounds[-1])) if pads else 0
    return "".join(f"{number:0{width}}\n" for number in range(first, int(bounds[-1]) + 1, step))


def tr(arguments: Sequence[str], text: str) -> str | None:
    sets = [_characters(argument) for argument in arguments if argument != "-d"]
    if len(arguments) != 2 or not all(sets) or any(GAP in it or (it.startswith("-") and len(it) > 1) for it in sets):
        return None
    table: Mapping[int, int | None]
    if len(sets) == 1:
        table = str.maketrans("", "", sets[0])
    else:
        table = str.maketrans(sets[0], sets[1].ljust(len(sets[0]), sets[1][-1])[: len(sets[0])])
    if _ANY_GAP.search(text):
        return text if _ANY_GAP.fullmatch(text.strip()) else None
    return text.translate(table)


def _characters(written: str) -> str:
    if len(written) > 200 or not written.isascii() or ("[:" in written and written not in _CLASSES):
        return ""
    ranges = _CLASSES.get(written, unescape(written, quotes=True))
    return re.sub(r"(.)-(.)", lambda it: "".join(map(chr, range(ord(it[1]), ord(it[2]) + 1))), ranges)


def sed(arguments: Sequence[str], text: str, budget: Budget) -> str | None:
    """Only `s/old/new/`, where both are plain text."""
    scripts = [argument for argument in arguments if argument != "-e"]
    for script in scripts:
        found = re.fullmatch(r"s([/|#,@])((?:(?!\1)[^\\.*\[^$\n])+)\1((?:(?!\1)[^\\&\n])*)\1(g?)", script)
        if not found or _ANY_GAP.search(found[2]):
            return None
        _, old, new, everywhere = found.groups()
        budget.text(len(text) + text.count(old) * len(new))
        text = "\n".join(line.replace(old, new, -1 if everywhere else 1) for line in text.split("\n"))
    return text if scripts else None


def test(arguments: Sequence[str], *, patterns: bool = False) -> bool | None:
    """`test`, `[` and, with `patterns`, `[[`."""
    words = [settled(argument) for argument in arguments]
    if None in words or len(words) > 40:
        return None
    return _holds([word or "" for word in words], patterns)


def matches(text: str, pattern: str) -> bool:
    return text == pattern or (len(pattern) < 200 and fnmatchcase(text, pattern))


def _holds(words: list[str], patterns: bool) -> bool | None:
    for joiners, decisive in ((("-o", "||"), True), (("-a", "&&"), False)):
        if (
            len(words) > 3
            and "(" not in words
            and (index := next((i for i, it in enumerate(words) if it in joiners), 0))
        ):
            sides = {_holds(words[:index], patterns), _holds(words[index + 1 :], patterns)}
            return decisive if decisive in sides else None if None in sides else not decisive
    match words:
        case [] | [_]:
            return any(words)
        case ["-z" | "-n" as sign, word]:
            return bool(word) == (sign == "-n")
        case [left, "=" | "==" | "!=" as sign, right]:
            return (matches(left, right) if patterns else left == right) == (sign != "!=")
        case [left, sign, right] if re.fullmatch(r"-?[0-9]{1,18} -?[0-9]{1,18}", f"{left} {right}"):
            if sign in ("-eq", "-ne"):
                return (int(left) == int(right)) == (sign == "-eq")
            return COMPARISONS[_NUMERIC[sign]](int(left), int(right)) if sign in _NUMERIC else None
        case ["!", *rest]:
            inner = _holds(rest, patterns)
            return None if inner is None else not inner
    return None
