"""Keeps credentials out of the log, even when a server or a plugin repeats one."""

import re
from collections import deque

_HIDDEN = "[redacted]"
# A message may be cut short, so a token is known by its start.
_PREFIX, _SHORTEST = 16, 8
_SHAPES = (
    r"(?i:(?<=bearer )|(?<=basic ))[\w.~+/=-]{16,}",
    r"(?<=://)[^\s/@:]*:[^\s/@]*(?=@)",  # a URL's user and password
    r"eyJ[\w-]{10,}\.[\w.-]*",  # a JSON web token
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*",
)

_prefixes: deque[str] = deque(maxlen=256)  # a hub has a token for each member


def hide(token: str) -> None:
    """From now on `redact` removes it. One that is too short to tell from a word is left."""
    if len(token) >= _SHORTEST and token[:_PREFIX] not in _prefixes:
        _prefixes.append(token[:_PREFIX])


def redact(text: str) -> str:
    known = (rf"{re.escape(prefix)}[^\s\"']*" for prefix in list(_prefixes))
    return re.sub("|".join((*_SHAPES, *known)), _HIDDEN, text)
