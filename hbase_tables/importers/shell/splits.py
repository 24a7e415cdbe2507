"""The split points that the arguments of `create` give."""

import re
from collections.abc import Callable

from hbase_tables.importers.findings import Findings
from hbase_tables.importers.ruby.values import Hash, Range, known, string
from hbase_tables.keys.algorithms import ALGORITHMS, PACKAGE, EvenSplit
from hbase_tables.keys.escape import MAX_KEY_LENGTH, show_key
from hbase_tables.keys.split import CustomSplit, Split
from hbase_tables.model.values import ClassName
from hbase_tables.problems import BadValue, Position, did_you_mean
from hbase_tables.spec.limits import REGIONS

ReadFile = Callable[[str, Position], str]

_LOWER_CASE_HEX = re.compile(r"\\x(?![0-9A-F]{2})[0-9A-Fa-f]{2}")


def take_split(argument: Hash, read_file: ReadFile, findings: Findings) -> Split | None:
    """Takes the keys that it uses out of the hash."""
    if "SPLITS_FILE" in argument:
        at = argument.at("SPLITS_FILE")
        text = read_file(string(argument.pop("SPLITS_FILE"), "SPLITS_FILE"), at)
        argument.pop("SPLITS", None)
        lines = text.removesuffix("\n").split("\n") if text else []
        if "" in lines:
            message = "the shell refuses a SPLITS_FILE with a blank line; it is imported without"
            findings.warn(at, message)
        return _listed([line for line in lines if line], at, findings)
    if "SPLITS" in argument:
        keys = argument.pop("SPLITS")
        if not isinstance(keys, list):
            raise BadValue("the shell takes SPLITS as an array", "Add .to_a." if isinstance(keys, Range) else "")
        return _listed([string(key, "a split point") for key in keys], argument.at("SPLITS"), findings)
    if "NUMREGIONS" not in argument and "SPLITALGO" not in argument:
        return None
    regions, algorithm = argument.pop("NUMREGIONS", None), argument.pop("SPLITALGO", None)
    if isinstance(regions, str):
        known(regions)
    if type(regions) is not int or regions < 2 or algorithm is None:
        raise BadValue("the shell needs both SPLITALGO and NUMREGIONS, as a number above 1 without quotes")
    return by_algorithm(string(algorithm, "SPLITALGO"), regions)


def by_algorithm(name: str, regions: int, first: bytes | None = None, last: bytes | None = None) -> Split:
    _check_count(regions)
    if algorithm := ALGORITHMS.get(name.removeprefix(PACKAGE)):
        even = EvenSplit(algorithm, regions, first, last)
        even.grid()
        return Split(even)
    if "." not in name:
        raise BadValue(f"there is no split algorithm {name}", did_you_mean(name, ALGORITHMS))
    if first or last:
        raise BadValue("a spec cannot give bounds to a split algorithm of your own")
    return Split(custom=CustomSplit(ClassName().parse(name), regions))


def _check_count(regions: int) -> None:
    if regions > REGIONS:
        raise BadValue(f"this gives {regions:,} regions", f"A table can start with at most {REGIONS:,}.")


def _listed(texts: list[str], at: Position, findings: Findings) -> Split:
    _check_count(len(texts) + 1)
    keys = [to_bytes_binary(text) for text in texts]
    for is_slip, slip, remedy in (
        (
            _LOWER_CASE_HEX.search,
            "lower-case hex, which HBase reads as letters",
            "It decodes only the likes of '\\x1C'.",
        ),
        (
            lambda text: "\ufffd" in text or max(text, default="") > "\xff",
            "bytes above 0x7F in double quotes or text outside ASCII, which the shell mangles",
            "Only single quotes with upper-case hex, as in '\\x80', keep such bytes.",
        ),
    ):
        if slipped := [(number, key) for number, key in enumerate(keys, 1) if is_slip(texts[number - 1])]:
            number, key = slipped[0]
            message = f"{len(slipped)} of {len(keys)} split points have {slip}: point {number} is '{show_key(key)}'"
            findings.warn(at, message, f"They are imported as the shell made them. {remedy}")
    if len(set(keys)) < len(keys) or not all(0 < len(key) <= MAX_KEY_LENGTH for key in keys):
        raise BadValue("HBase refuses split points that are empty, too long, or equal once they are bytes")
    return Split(keys=tuple(sorted(keys)))


def to_bytes_binary(text: str) -> bytes:
    """HBase's `Bytes.toBytesBinary`. It keeps the low byte of each Java char."""
    if "\\x" in text[-3:]:
        raise BadValue("the shell refuses a split point that ends in a cut-off \\x", "Give it two hex digits.")
    # Splitting on the escapes first keeps a char whose low byte is a backslash from starting one.
    pieces = re.split(r"(\\x(?:[0-9A-F]{2})?)", text)
    return b"".join(
        (bytes.fromhex(piece[2:]) or b"x") if index % 2 else piece.encode("utf-16-le")[::2]
        for index, piece in enumerate(pieces)
    )
