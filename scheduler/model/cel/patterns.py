"""`find` and `findAll`, for the patterns that Python reads as RE2 does, and cannot get lost in."""

import re
from math import comb

_MAX_WAYS = 10**6

_ESCAPE_OR_SET = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]")
_OTHER_DIALECT = re.compile(r"\[:|\\[0-9A-CE-RT-VX-Zuz]|\{,")
_SET_OPERATION = re.compile(r"^\[\[|--|&&|~~|\|\|")  # Python warns that these will change meaning
_UNSAFE = re.compile(r"\)[*+{]|\(\?(?!:|i\))|[*+?}]\+")


def find_all(text: str, pattern: str, limit: int = -1) -> list[str]:
    skeleton = _ESCAPE_OR_SET.sub("x", pattern)
    repeats = len(re.findall(r"[*+]|,\d*\}", skeleton))
    ways = comb(len(text) + repeats, repeats) * 2 ** len(re.findall(r"\||(?<!\()\?", skeleton))
    sets = _ESCAPE_OR_SET.findall(pattern)
    is_doubtful = _OTHER_DIALECT.search(pattern) or any(map(_SET_OPERATION.search, sets))
    if is_doubtful or _UNSAFE.search(skeleton) or ways > _MAX_WAYS:
        raise ValueError(f"Berth's find and findAll do not take the pattern {pattern[:40]!r}")
    try:
        matches = re.finditer(pattern, text, re.ASCII)
    except re.error as error:
        raise ValueError(f"invalid regular expression: {error}") from None
    found, end = [], -1
    for match in matches:
        if match.end() != end:  # RE2 skips an empty match right after another match
            found.append(match[0])
        end = match.end()
    return found if limit < 0 else found[:limit]
