"""What an expression can read of its variables, so that inputs which agree there share a result.

The runtime shows its syntax tree only as a serialised `cel.expr` message. The numbers here are the
fields of that message.
"""

from collections.abc import Mapping

from scheduler.model.protobuf import Message, decode

Path = tuple[str | None, ...]  # a variable and keys; None is a key that is computed
_Scope = Mapping[str, Path | None]

_CONSTANT, _NAME, _SELECT, _CALL, _LIST, _MAP, _LOOP = range(3, 10)
_LOOKUPS = (b"_[_]", b"_[?_]", b"_?._")
_USUAL_TURNS, _MAX_TURNS = 32, 10_000


class Reading:
    def __init__(self, serialised: bytes, variables: tuple[str, ...]) -> None:
        self.used: set[Path] = set()  # in any way, with all that lies below
        self.compared: dict[Path, set[str]] = {}  # tested for presence, or for being these texts
        self.sought: set[Path] = set()  # by `in`
        self.cost = 0  # a guess at the operations in one evaluation
        self._variables = variables
        self._turns = 1
        wrapper = decode(serialised)
        is_checked = wrapper[1][0].endswith(b"CheckedExpr")
        self._use(decode(wrapper[2][0])[4 if is_checked else 2][0], {})

    def _use(self, expression: bytes, scope: _Scope) -> None:
        if path := self._follow(expression, scope):
            self.used.add(path)

    def _compare(self, path: Path | None, texts: list[str]) -> None:
        if path:
            self.compared.setdefault(path, set()).update(texts)

    def _follow(self, expression: bytes, scope: _Scope) -> Path | None:
        """The path that it stands for, if any. Otherwise its parts are noted."""
        self.cost += self._turns
        node = decode(expression)
        kind = max(node)
        parts = decode(node[kind][0])
        if kind == _NAME:
            name = parts[1][0].decode()
            variable = name.removeprefix(".")
            return scope.get(name, (variable,) if variable in self._variables else None)
        if kind == _SELECT:
            path = _extended(self._follow(parts[1][0], scope), parts[2][0].decode())
            if not parts[3]:
                return path
            self._compare(path, [])
        elif kind == _CALL:
            return self._call(parts[2][0], parts[1] + parts[3], scope)
        elif kind == _LOOP:
            return self._loop(parts, scope)
        elif kind == _LIST:
            for item in parts[1]:
                self._use(item, scope)
        elif kind == _MAP:
            for entry in map(decode, parts[2]):
                for side in entry[3] + entry[4]:
                    self._use(side, scope)
        return None

    def _call(self, function: bytes, arguments: list[bytes], scope: _Scope) -> Path | None:
        if function in _LOOKUPS:
            self._use(arguments[1], scope)
            return _extended(self._follow(arguments[0], scope), _text(arguments[1]))
        if function in (b"_==_", b"_!=_"):
            for subject, other in (arguments, arguments[::-1]):
                if (text := _text(other)) is not None:
                    self._compare(self._follow(subject, scope), [text])
                    return None
        if function == b"@in":
            subject, among = arguments
            if (text := _text(subject)) is not None:
                if path := _extended(self._follow(among, scope), text):
                    self.sought.add(path)
                    self._compare(path, [])
                return None
            texts = [_text(item) for item in _items(among)]
            if texts and None not in texts:
                self._compare(self._follow(subject, scope), [each or "" for each in texts])
                return None
        for argument in arguments:
            self._use(argument, scope)
        return None

    def _loop(self, parts: Message, scope: _Scope) -> Path | None:
        item, total = parts[1][0].decode(), parts[3][0].decode()
        if item == "#unused":  # cel.bind
            return self._follow(parts[7][0], {**scope, total: self._follow(parts[4][0], scope)})
        self._use(parts[2][0], scope)
        self._use(parts[4][0], scope)
        outer = self._turns
        self._turns = min(outer * (len(_items(parts[2][0])) or _USUAL_TURNS), _MAX_TURNS)
        for each in parts[5] + parts[6]:
            self._use(each, {**scope, item: None, total: None})
        self._turns = outer
        self._use(parts[7][0], {**scope, total: None})
        return None


def _extended(path: Path | None, key: str | None) -> Path | None:
    return path and (*path, key)


def _text(expression: bytes) -> str | None:
    texts = [text for each in decode(expression)[_CONSTANT] for text in decode(each)[6]]
    return texts[0].decode() if texts else None


def _items(expression: bytes) -> list[bytes]:
    return [item for each in decode(expression)[_LIST] for item in decode(each)[1]]
