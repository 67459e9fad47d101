"""What is wrong with a configuration, or worth knowing about it, gathered field by field."""

import difflib
import re
from collections.abc import Iterable

from scheduler.model.errors import BerthError
from scheduler.model.text import printable

_MAX_LISTED = 20
_MAX_QUOTED = 80
# A URL's user and password, and PEM text, plain or in base64.
_SECRET = re.compile(r"(?<=://)[^@]{1,2000}(?=@)|(-----BEGIN|LS0tLS).*", re.DOTALL)


class Findings:
    """Collects mistakes, so that one run reports them all, and notices."""

    def __init__(self) -> None:
        self.mistakes: dict[str, str] = {}
        self.notices: list[str] = []

    def refuse(self, path: str, problem: str) -> None:
        """Keeps the first problem of each field: later ones are its consequences."""
        self.mistakes.setdefault(path, problem)

    def notice(self, path: str, text: str) -> None:
        self.notices.append(f"{path}: {text}")

    def has_mistakes_under(self, path: str) -> bool:
        return any(faulty.startswith(path) for faulty in self.mistakes)

    def raise_mistakes(self, source: str) -> None:
        lines = [printable(f"{path}: {problem}") for path, problem in self.mistakes.items()]
        if len(lines) == 1:
            raise BerthError(f"{source}: {lines[0]}")
        if lines:
            listed = lines[:_MAX_LISTED]
            if len(lines) > _MAX_LISTED:
                listed.append(f"and {len(lines) - _MAX_LISTED} more")
            raise BerthError("\n  ".join([f"{source} has {len(lines)} mistakes:", *listed]))


def quote(value: object) -> str:
    """A user's scalar, short and safe to print."""
    text = _SECRET.sub("...", str(value)[:4000])
    return repr(text if len(text) <= _MAX_QUOTED else text[:_MAX_QUOTED] + "...")


def nearest(name: object, valid: Iterable[str], likeness: float = 0.6) -> str | None:
    by_lower_case = {candidate.lower(): candidate for candidate in valid}
    matches = difflib.get_close_matches(str(name)[:_MAX_QUOTED].lower(), by_lower_case, 1, likeness)
    return by_lower_case[matches[0]] if matches else None


def suggest(name: object, valid: Iterable[str]) -> str:
    """The nearest valid name or, if none is near, all of them."""
    names = list(valid)
    if match := nearest(name, names):
        return f"did you mean {match}?"
    return f"expected one of {', '.join(names)}" if names else "none is expected here"
