"""Keys as people write them: text, with `\\xHH` for any byte."""

import re

from hbase_tables.problems import BadValue

MAX_KEY_LENGTH = 32767
"""HBase stores a row key's length in a signed short."""

_ESCAPE = re.compile(rb"\\(?:x([0-9A-Fa-f]{2}))?")
_SPELLINGS = [chr(byte) if 32 <= byte < 127 and byte not in b"\\'" else f"\\x{byte:02X}" for byte in range(256)]


def parse_key(text: str) -> bytes:
    """The UTF-8 of `text`, with its escapes decoded. Also reads HBase's `Bytes.toStringBinary`."""

    def decode(escape: re.Match[bytes]) -> bytes:
        if not escape[1]:
            raise BadValue(
                f"the key {text[:60]} has a backslash that is not followed by x and two hex digits",
                "Write a byte as \\x80, and a backslash as \\x5C.",
            )
        return bytes([int(escape[1], 16)])

    return _ESCAPE.sub(decode, text.encode())


def show_key(key: bytes) -> str:
    """ASCII that `parse_key` and HBase's `Bytes.toBytesBinary` both read back. It has no `'`."""
    return "".join([_SPELLINGS[byte] for byte in key])
