"""Label selectors as `kubectl -l` takes them."""

import re

from scheduler.model.labels import Requirement, Selector

# Possessive, or a run of spaces would be tried at every split.
_TERM = re.compile(
    r"\s*+(?:(?P<absent>!)\s*+)?(?P<key>[^\s,=!()]++)"
    r"(?:\s*+(?P<sign>==?|!=)\s*+(?P<value>[^\s,=!()]*+)"
    r"|\s++(?P<set>in|notin)\s*+\((?P<values>[^()]*+)\))?"
    r"\s*+(?:,|$)"
)
_OPERATORS = {"=": "In", "==": "In", "!=": "NotIn", "in": "In", "notin": "NotIn"}


def parse_selector(text: str, example: str) -> Selector:
    """Raises a ValueError whose text follows "... is"."""
    requirements, at = [], 0
    while at < len(text):
        term = _TERM.match(text, at)
        operator = term and (term["sign"] or term["set"])
        if term is None or (operator and term["absent"]):
            raise ValueError(f"not a label selector such as {example}")
        values = (term["value"] or term["values"] or "").split(",") if operator else []
        requirement = Requirement(
            term["key"],
            _OPERATORS[operator] if operator else "DoesNotExist" if term["absent"] else "Exists",
            tuple(value.strip() for value in values),
        )
        if problem := requirement.problem():
            raise ValueError(f"not a label selector: {problem}")
        requirements.append(requirement)
        at = term.end()
    return Selector(tuple(requirements))


def format_selector(selector: Selector) -> str:
    """For a valid label selector, whose keys and values can hold none of the syntax."""
    forms = {"In": "{} in ({})", "NotIn": "{} notin ({})", "Exists": "{}", "DoesNotExist": "!{}"}
    return ",".join(
        forms[each.operator].format(each.key, ",".join(each.values))
        for each in selector.requirements
    )
