"""Ruby's escapes, numbers and formats."""

import re
from collections.abc import Sequence
from typing import Any

from hbase_tables.importers.limits import Budget, Unreadable, check_bits, checked
from hbase_tables.importers.ruby.values import known, to_s
from hbase_tables.problems import BadValue

_ESCAPE = re.compile(
    r"\\(?:x(?P<hex>[0-9A-Fa-f]{1,2})|(?P<octal>[0-7]{1,3})|u(?P<code>[0-9A-Fa-f]{4})"
    r"|u\{(?P<codes>[0-9A-Fa-f ]{1,200})\}|(?P<other>.))",
    re.DOTALL,
)
_CONTROLS = dict(zip("abefnrstv\n", [*"\a\b\x1b\f\n\r \t\v", ""], strict=True))
_DIRECTIVE = re.compile(r"%([-0+ ]{0,4})([0-9]{0,9})(?:\.([0-9]{1,9}))?(.?)", re.DOTALL)
_PACKED = {"C": 1, "c": 1, "n": 2, "N": 4, "S>": 2, "s>": 2, "L>": 4, "l>": 4, "Q>": 8, "q>": 8}


def single_quoted(text: str, delimiters: str) -> str:
    return re.sub(r"\\(.)", lambda it: it[1] if it[1] in f"\\{delimiters}" else it[0], text) if "\\" in text else text


def double_quoted(text: str) -> str:
    """A byte above 0x7F becomes a surrogate, as under `surrogateescape`."""
    return _ESCAPE.sub(_unescape, text)


def _unescape(found: re.Match[str]) -> str:
    if other := found["other"]:
        if other in "xucCM":
            raise Unreadable(f"the escape \\{other} cannot be read here", "Write a byte as \\x1F.")
        return _CONTROLS.get(other, other)
    if digits := found["code"] or found["codes"]:
        codes = [int(it, 16) for it in digits.split()]
        if any(code > 0x10FFFF or 0xD800 <= code <= 0xDFFF for code in codes):
            raise BadValue("this escape is not a Unicode character")
        return "".join(map(chr, codes))
    byte = int(found["hex"], 16) if found["hex"] else int(found["octal"], 8) & 0xFF
    return bytes([byte]).decode(errors="surrogateescape")


def integer(text: str) -> int:
    check_bits(len(text))
    digits = text.replace("_", "").lower()
    try:
        if digits.startswith("0d"):
            return int(digits[2:])
        return checked(int(digits, 8 if digits.isdecimal() and digits.startswith("0") else 0))
    except ValueError:
        raise BadValue("Ruby reads a number that starts with 0 as octal", "Put it in quotes.") from None


def leading_integer(text: str, radix: int = 10) -> int:
    """`String#to_i`."""
    digits = "0123456789abcdefghijklmnopqrstuvwxyz"[:radix]
    found = re.match(rf"\s*([-+]?[{digits}]+(?:_[{digits}]+)*)", known(text).lower())
    check_bits(len(found[1]) if found else 0)
    return checked(int(found[1], radix)) if found else 0


def in_radix(number: int, radix: int) -> str:
    if not 2 <= radix <= 36:
        raise BadValue(f"{radix} is not a radix")
    rest, digits = abs(number), ""
    while rest or not digits:
        rest, digit = divmod(rest, radix)
        digits = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + digits
    return "-" * (number < 0) + digits


def sprintf(pattern: str, values: Sequence[Any], budget: Budget) -> str:
    """Also the `printf` of a shell, as far as both agree."""
    remaining = iter(values)

    def fill(found: re.Match[str]) -> str:
        flags, width, precision, conversion = found.groups()
        if found[0] == "%%":
            return "%"
        if not conversion or conversion not in "diuxXosc" or (value := next(remaining, None)) is None:
            raise Unreadable("this format cannot be imported", "Use %d, %x, %c and %s, with a value for each.")
        budget.repeat()
        budget.text(max(int(width or 0), int(precision or 0), len(to_s(value))))
        if conversion == "s":
            return str(found[0] % to_s(value))
        number = integer(known(value).strip()) if isinstance(value, str) else value
        if type(number) is not int or (number < 0 and conversion not in "di") or (conversion == "c" and number > 255):
            raise Unreadable(f"%{conversion} cannot be imported with this value")
        if precision:
            flags = flags.replace("0", "")
        return f"%{flags}{width}{'.' + precision if precision else ''}{conversion}" % number

    budget.text(len(pattern))
    return _DIRECTIVE.sub(fill, pattern)


def pack(numbers: list[Any], template: str) -> str:
    """`Array#pack`, for big-endian numbers. JRuby hands each byte of the result over as one character."""
    size = _PACKED.get(template.removesuffix("*"))
    if not size or not all(type(it) is int for it in numbers) or not (template.endswith("*") or len(numbers) == 1):
        raise Unreadable("only C, n, N and Q> can be imported from pack")
    return b"".join((number % 256**size).to_bytes(size) for number in numbers).decode("latin-1")
