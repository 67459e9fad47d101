"""Small changes to good input: to its characters, its bytes, or its fields."""

import json
import re
from itertools import islice

LONGEST = 256 << 10  # as all of an object's annotations may be
LARGEST_OBJECT = 1 << 20  # near what etcd stores

_WHOLE_NUMBERS = (0, 1, -1, 2, 7, 101, 2**31 - 1, -(2**31), 2**53 + 1, 2**63 - 1, -(2**63))
_OTHER_VALUES = (
    *(None, True, False, 0.5, 1e308, -1e308, 2**63, 10**30, 10**400, 3, "", "text", "5"),
    *([], {}, [None], [[]], [{}], ["a"], [1], {"a": None}, {"a": 1}, {"a": "b"}, {"a": {}}),
)
_NUMBERS = (
    *map(str, _WHOLE_NUMBERS),
    *(
        "00",
        "-0",
        "+1",
        ".",
        "1.",
        ".5",
        "1,5",
        "1.000",
        "1 000",
        "1_0",
        "0x10",
        "0o7",
        "1e",
        "1e9",
    ),
    *(
        "1e99",
        "1e-99",
        "1e999",
        "1e9999999999",
        "9" * 19,
        "9" * 40,
        "9" * 5000,
        "0." + "0" * 30 + "1",
    ),
    *("nan", "inf", "-inf", ".inf", ".nan", "\u0663", "\u00b2", "\uff11", "\u22121", "13", "60"),
)
_WORDS = (
    *" \t\n\r\0\"'\\,;:|=!()[]{}<>*&#%@/.-+_?~`$^",
    *(
        "\x1b[2J",
        "\x7f",
        "\x85",
        "\x9b",
        "\xa0",
        "\u2028",
        "\u202e",
        "\ufeff",
        "\uffff",
        "\U0001f600",
    ),
    *("\u0130", "\u017f", "\u212a", "\u00df", "\u00b5s", "\\u0000", "\\ud800", "{0}", "%s", "../"),
    *("null", "true", "Ki", "Ei", "E", "m", "n", "h", "d", "ms", "100%", " in ", " notin ", "=="),
    *(
        "\n---\n",
        "\n- ",
        ": ",
        "&a ",
        "*a",
        "<<: ",
        "? ",
        "!!binary ",
        "!!set ",
        "!!int ",
        "!!float ",
    ),
    *("0000-00-00T00:00:00Z", "0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59"),
)
_TOKEN = re.compile(r"[0-9]+|[A-Za-z]+|.", re.S)


def text(dice, seeds):
    """One of the seeds, which also lend their words."""
    tokens = _TOKEN.findall(dice.choice(seeds))
    for _ in range(dice.choice((1, 1, 1, 2, 2, 4))):
        start = dice.randint(0, len(tokens))
        end = start + dice.choice((0, 1, 1, 2, 5))
        digits = [at for at, token in enumerate(tokens) if token.isdigit()]
        match dice.choice(("number", "number", "word", "word", "lend", "lend", "drop", "stretch")):
            case "number" if digits:
                tokens[dice.choice(digits)] = dice.choice(_NUMBERS)
            case "lend":
                lent = _TOKEN.findall(dice.choice(seeds))
                tokens[start:end] = lent[dice.randint(0, len(lent)) :][: dice.choice((1, 3, 20))]
            case "drop":
                del tokens[start : dice.choice((end, end, end, None))]
            case "stretch":
                tokens[start:end] = [_stretched(dice, "".join(tokens[start:end]))]
            case _:
                tokens[start:end] = [dice.choice(_WORDS + _NUMBERS[:20])]
    return "".join(tokens)[:LONGEST]


def _stretched(dice, piece):
    """Shows work that grows faster than the text, at lengths just within the usual limits."""
    piece = piece[:50] if piece and dice.random() < 0.7 else dice.choice(_WORDS)
    lengths = (4, 30, 60, 120, 240, 480, 4000) if dice.random() < 0.93 else (60_000, LONGEST - 4000)
    length = dice.choice(lengths)
    copies = range(max(2, length // len(piece)))
    if dice.random() < 0.2:
        at = dice.randint(0, len(piece))
        return "".join([f"{piece[:at]}{n}{piece[at:]}" for n in copies])[:length]
    return piece * len(copies)


def raw(dice, data):
    """Bytes that need not be text."""
    changed = bytearray(data)
    for _ in range(dice.randint(1, 3)):
        at = dice.randint(0, len(changed))
        changed[at : at + dice.randint(0, 2)] = dice.choice(
            (dice.randbytes(1), b"\xff", b"\0", b"")
        )
    return bytes(changed[: dice.choice((None, None, None, dice.randint(0, len(changed))))])


def fields(dice, document, *, keeps_types=False):
    """A copy with a few other values. An API server `keeps_types`; a file or a caller may not."""
    root = [json.loads(json.dumps(document))]
    for _ in range(dice.choice((1, 1, 1, 2, 3))):
        places = list(_places(root))
        numbers = [(each, at) for each, at in places if type(each[at]) is int]
        holder, key = dice.choice((dice.random() < 0.25 and numbers) or places[1:] or places)
        words = [each[at][:100] for each, at in places if isinstance(each[at], str)] or [""]
        chance = dice.random()
        if chance < 0.15 and holder is not root:
            value = holder.pop(key)
            if isinstance(holder, dict) and chance < 0.05:
                holder[text(dice, [key])] = value
        elif chance < 0.35 and type(holder[key]) is int and not keeps_types:
            holder[key] = dice.choice((2**63, -(10**30), 10**400))
        elif chance < 0.55 and not keeps_types:
            other, at = dice.choice(places)
            holder[key] = json.loads(json.dumps(dice.choice((*_OTHER_VALUES, other[at]))))
        else:
            holder[key] = _of_same_type(dice, holder[key], words)
    return root[0]


def _places(holder):
    for key in holder if isinstance(holder, dict) else range(len(holder)):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from _places(holder[key])


def _of_same_type(dice, value, words):
    match value:
        case bool():
            return not value
        case int() | float():
            return dice.choice(_WHOLE_NUMBERS)
        case str():
            return dice.choice((dice.choice(words), "", *[text(dice, [value[:2000]])] * 4))
        case list():
            return json.loads(json.dumps(value * dice.choice((0, 2, 3))))
        case dict():
            return {}
    return value


def widen(dice, document, count):
    """Gives one of its lists or mappings so many more entries, each under a name of its own."""
    values = [holder[key] for holder, key in _places(document)]
    chosen = dice.choice([each for each in values if each and isinstance(each, dict | list)])
    if isinstance(chosen, dict):
        name = dice.choice([*chosen])
        chosen |= {
            f"{name}{n}": chosen[name] for n in range(count) if isinstance(chosen[name], str)
        }
        return
    written = json.dumps(chosen[0])
    words = [*re.finditer(r'(?:^|: |\[)"[^"]*(?=")', written)]
    at = dice.choice(words).end() if words else None
    copies = (f"{written[:at]}{n}{written[at:]}" if at else written for n in range(count))
    chosen += map(json.loads, islice(copies, LARGEST_OBJECT // len(written)))


def json_bytes(dice, document):
    """Mostly well-formed, since little else gets past the decoder."""
    chance = dice.random()
    if chance < 0.75:
        return json.dumps(fields(dice, document)).encode()
    written = json.dumps(document)
    if chance < 0.83:  # a key is repeated, or a value is deep
        key = dice.choice([*re.finditer(r'"[-\w]+": ', written)])
        depth = dice.choice((1, 1, 90, 400, 950, 20_000))
        added = dice.choice((key[0], '"other": ')) + "[" * depth + "]" * depth
        return f"{written[: key.start()]}{added}, {written[key.start() :]}".encode()
    return text(dice, [written]).encode() if chance < 0.93 else raw(dice, written.encode())
