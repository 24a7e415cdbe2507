"""Tells a slip in a known site key from a key that we just do not know."""

import re
from collections.abc import Iterator
from functools import cache

from hbase_tables.model.site_keys import RETIRED_KEYS, SITE_KEYS

_LONGEST = 120


def meant_key(key: str) -> str | None:
    """The known key that differs by case, punctuation, one letter, or one word left out or swapped."""
    if key in SITE_KEYS or key in RETIRED_KEYS or len(key) > _LONGEST:
        return None
    letters = "".join(_words(key))
    by_letter, by_word = _neighbours()
    near = (by_letter[it] for it in (letters, *_with_one_less(letters)) if it in by_letter)
    return next(near, None) or by_word.get(letters)


@cache
def _neighbours() -> tuple[dict[str, str], dict[str, str]]:
    """Comparing each key of a long file with each known key would take seconds."""
    by_letter = {"".join(_words(key)): key for key in SITE_KEYS}
    by_word: dict[str, str] = {}
    for letters, key in list(by_letter.items()):
        for shorter in _with_one_less(letters):
            by_letter.setdefault(shorter, key)
        words = _words(key)
        for at in range(1, len(words) - 1):
            by_word.setdefault("".join([*words[:at], *words[at + 1 :]]), key)
            by_word.setdefault("".join([*words[:at], words[at + 1], words[at], *words[at + 2 :]]), key)
    return by_letter, by_word


def _words(key: str) -> list[str]:
    return re.split(r"[._\s-]+", key.lower())


def _with_one_less(letters: str) -> Iterator[str]:
    return (letters[:at] + letters[at + 1 :] for at in range(len(letters)))
