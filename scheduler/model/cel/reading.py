"""What an expression can read of its variables, so that inputs which agree there share a result."""

from collections.abc import Collection, Mapping

from scheduler.model.cel.syntax import (
    BIND,
    CALL,
    LIST,
    LOOKUPS,
    LOOP,
    MAP,
    MAX_TURNS,
    NAME,
    SELECT,
    items_of,
    text_of,
)
from scheduler.model.protobuf import Message, decode

Path = tuple[str | None, ...]  # a variable and keys; None is a key that is computed
_Scope = Mapping[str, Path | None]

_USUAL_TURNS = 32


class Reading:
    def __init__(
        self, serialised: bytes, variables: tuple[str, ...], known: Collection[str] = ()
    ) -> None:
        """The `known` variables are fixed before the others, so they can say which keys matter."""
        self.used: set[Path] = set()  # in any way, with all that lies below
        self.compared: dict[Path, set[str]] = {}  # tested for presence, or for being these texts
        self.sought: set[Path] = set()  # by `in`
        # A map, and the known path whose value or items are the keys that are looked up in it.
        self.keyed: set[tuple[Path, Path]] = set()
        self.cost = 0  # a guess at the operations in one evaluation
        self._variables, self._known = variables, known
        self._turns = 1
        wrapper = decode(serialised)
        is_checked = wrapper[1][0].endswith(b"CheckedExpr")
        self._use(decode(wrapper[2][0])[4 if is_checked else 2][0], {})

    def _use(self, expression: bytes, scope: _Scope) -> Path | None:
        if path := self._follow(expression, scope):
            self.used.add(path)
        return path

    def _compare(self, path: Path | None, texts: list[str]) -> None:
        if path:
            self.compared.setdefault(path, set()).update(texts)

    def _follow(self, expression: bytes, scope: _Scope) -> Path | None:
        """The path that it stands for, if any. Otherwise its parts are noted."""
        self.cost += self._turns
        node = decode(expression)
        kind = max(node)
        parts = decode(node[kind][0])
        if kind == NAME:
            name = parts[1][0].decode()
            variable = name.removeprefix(".")
            return scope.get(name, (variable,) if variable in self._variables else None)
        if kind == SELECT:
            path = _extended(self._follow(parts[1][0], scope), parts[2][0].decode())
            if not parts[3]:
                return path
            self._compare(path, [])
        elif kind == CALL:
            return self._call(parts[2][0], parts[1] + parts[3], scope)
        elif kind == LOOP:
            return self._loop(parts, scope)
        elif kind == LIST:
            for item in parts[1]:
                self._use(item, scope)
        elif kind == MAP:
            for entry in map(decode, parts[2]):
                for side in entry[3] + entry[4]:
                    self._use(side, scope)
        return None

    def _call(self, function: bytes, arguments: list[bytes], scope: _Scope) -> Path | None:
        if function in LOOKUPS:
            return self._look_up(arguments[0], arguments[1], scope)
        if function in (b"_==_", b"_!=_"):
            for subject, other in (arguments, arguments[::-1]):
                if (text := text_of(other)) is not None:
                    self._compare(self._follow(subject, scope), [text])
                    return None
        if function == b"@in":
            subject, among = arguments
            if (text := text_of(subject)) is not None:
                if path := _extended(self._follow(among, scope), text):
                    self.sought.add(path)
                    self._compare(path, [])
                return None
            texts = [text_of(item) for item in items_of(among)]
            if texts and None not in texts:
                self._compare(self._follow(subject, scope), [each or "" for each in texts])
                return None
            source, path = self._use(subject, scope), self._follow(among, scope)
            if path and self._note_keyed(path, source):
                self.sought.add(path)
            elif path:
                self.used.add(path)
            return None
        for argument in arguments:
            self._use(argument, scope)
        return None

    def _look_up(self, among: bytes, key: bytes, scope: _Scope) -> Path | None:
        source, path = self._use(key, scope), self._follow(among, scope)
        return None if path and self._note_keyed(path, source) else _extended(path, text_of(key))

    def _note_keyed(self, path: Path, source: Path | None) -> bool:
        if not source or source[0] not in self._known or None in source or path[0] in self._known:
            return False
        self.keyed.add((path, source))
        return True

    def _loop(self, parts: Message, scope: _Scope) -> Path | None:
        item, total = parts[1][0].decode(), parts[3][0].decode()
        if item == BIND:
            return self._follow(parts[7][0], {**scope, total: self._follow(parts[4][0], scope)})
        over = self._use(parts[2][0], scope)
        self._use(parts[4][0], scope)
        outer = self._turns
        self._turns = min(outer * (len(items_of(parts[2][0])) or _USUAL_TURNS), MAX_TURNS)
        for each in parts[5] + parts[6]:
            # An item goes by the path of its collection, all of which is used already.
            self._use(each, {**scope, item: over if self._known else None, total: None})
        self._turns = outer
        self._use(parts[7][0], {**scope, total: None})
        return None


def _extended(path: Path | None, key: str | None) -> Path | None:
    return path and (*path, key)
