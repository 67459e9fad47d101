"""The runtime shows its syntax tree only as a serialised `cel.expr` message.

The numbers here, and in the files that walk it, are the fields of that message.
"""

from scheduler.model.protobuf import decode

CONSTANT, NAME, SELECT, CALL, LIST, MAP, LOOP = range(3, 10)
LOOKUPS = (b"_[_]", b"_[?_]", b"_?._")
BIND = "#unused"  # the item of the loop that `cel.bind` becomes
MAX_TURNS = 10_000  # the runtime's limit, for all loops together


def text_of(expression: bytes) -> str | None:
    texts = [text for each in decode(expression)[CONSTANT] for text in decode(each)[6]]
    return texts[0].decode() if texts else None


def integer_of(expression: bytes) -> int | None:
    """A negative one comes out above 2**63."""
    return next((n for each in decode(expression)[CONSTANT] for n in decode(each)[3]), None)


def items_of(expression: bytes) -> list[bytes]:
    return [item for each in decode(expression)[LIST] for item in decode(each)[1]]
