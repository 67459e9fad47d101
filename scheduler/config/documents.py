"""YAML or JSON text to plain values.

Errors give a position and never quote the text, which may be a kubeconfig with credentials.
"""

import json
import re

import yaml

from scheduler.config.yaml_values import MAX_DEPTH, Builder, FlawError
from scheduler.model.errors import BerthError

CONTROL_CHARACTER = "a control character, which YAML and JSON do not allow"
LINES_BLAMED = 3

_QUOTED = re.compile(r""",? (?:but (?:found|got) )?(?:'.*'|".*")""")
_PASTED = (
    (re.compile(r"```"), "a Markdown code fence; remove it"),
    (re.compile(r"[ \t]*(?://|/\*)"), "a comment in the style of C; remove it, or start it with #"),
    (re.compile(r"[^#:]*:?\u00a0"), "a no-break space; replace it with a plain space"),
)


def load_documents(text: str, source: str) -> list[object]:
    """The documents of a YAML or JSON text, without the empty ones. `source` names it in errors."""
    text = text.removeprefix("\ufeff")
    try:
        documents = _load_json(text) or _load_yaml(text)
    except FlawError as flaw:
        raise BerthError(f"{source}, {flaw}") from None
    return [document for document in documents if document is not None]


def _load_json(text: str) -> list[object]:
    """JSON's own parser allows tabs and surrogate pairs. Empty if YAML's should have a say."""
    try:
        document = json.loads(text, object_pairs_hook=_unique_keys)
    except (ValueError, RecursionError):
        return []
    return [] if is_too_deep(document) else [document]


def is_too_deep(document: object) -> bool:
    level = [document]
    for _ in range(MAX_DEPTH):
        level = [
            child
            for value in level
            if isinstance(value, dict | list)
            for child in (value.values() if isinstance(value, dict) else value)
        ]
        if not level:
            return False
    return True


def _unique_keys(pairs: list[tuple[str, object]]) -> dict[str, object]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise ValueError("duplicate key")
    return mapping


def _load_yaml(text: str) -> list[object]:
    if text.lstrip().startswith(("{", "[")):
        # Faulty JSON: let the error be about the fault, not about tabs that JSON allows.
        text = re.sub(r"(?m)^[ \t]+", lambda indent: " " * len(indent[0]), text)
    try:
        builder = Builder(yaml.SafeLoader(text).get_event)
        return [builder.value(root) for root in builder.roots()]
    except yaml.reader.ReaderError as error:
        raise FlawError(text.count("\n", 0, error.position) + 1, CONTROL_CHARACTER) from None
    except yaml.MarkedYAMLError as error:
        line = line_at_fault(error)
        raise blame(error, text.split("\n", line)[:line][-LINES_BLAMED:]) from None


def line_at_fault(error: yaml.MarkedYAMLError) -> int:
    mark = error.problem_mark or error.context_mark
    return mark.line + 1 if mark else 1


def blame(error: yaml.MarkedYAMLError, last_lines: list[str]) -> FlawError:
    """The parser trips on the line at fault or, having taken it for text, soon after."""
    line = line_at_fault(error)
    for number, content in enumerate(last_lines, line - len(last_lines) + 1):
        if cause := pasting_in(content):
            return FlawError(number, cause)
    column = error.problem_mark.column if error.problem_mark else 0
    # libyaml does not say which character it means.
    if "".join(last_lines[-1:])[column : column + 1] == "\t":
        return FlawError(line, "not valid YAML: it has a tab where only spaces are allowed")
    return FlawError(line, _describe(error))


def pasting_in(line: str) -> str | None:
    return next((cause for pattern, cause in _PASTED if pattern.match(line)), None)


def _describe(error: yaml.MarkedYAMLError) -> str:
    problem = error.problem or "unreadable"
    if "codec" in problem:
        problem = "a bad escape"
    problem = _QUOTED.sub("", problem) if "expected ','" not in problem else "expected a comma"
    if error.context and error.context_mark:
        problem += f" ({_QUOTED.sub('', error.context)} from line {error.context_mark.line + 1})"
    return f"not valid YAML or JSON: {problem}"
