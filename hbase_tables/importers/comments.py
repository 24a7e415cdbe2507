"""Comments as a `description`."""

import re
from collections.abc import Iterable

from hbase_tables.importers.secrets import mentions_secret
from hbase_tables.spec.write.document import is_text

_NOT_PROSE = re.compile(
    r"(?i)^!|=>|^(create|alter|drop|disable|enable|put|upsert)\w*[\s(]+['\"]|;$|^-\*-|^(en)?coding:|^frozen_string"
)
_LICENCE = re.compile(r"(?i)\bcopyright\b|\blicen[sc]ed (to|under)\b|SPDX-")
_LONGEST = 1000


def description(comments: Iterable[str]) -> str:
    """Without rulers, code that is commented out, licences, and whatever may give a secret away."""
    lines = [line.strip(" \t#*=-/~_") for comment in comments for line in comment.split("\n")]
    text = " ".join(" ".join(line for line in lines if not _NOT_PROSE.search(line)).split())
    unfit = len(text) > _LONGEST or not is_text(text) or _LICENCE.search(text) or mentions_secret(text)
    return "" if unfit else text
