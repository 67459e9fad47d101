"""Which kind an object from a file is, and whether it is one that Berth reads."""

import re
from functools import lru_cache
from typing import NamedTuple
from unicodedata import normalize

import msgspec

from scheduler.adapters.objects.batch import MAX_OBJECT_BYTES, Wrapper
from scheduler.config.documents import is_too_deep
from scheduler.config.findings import nearest, quote
from scheduler.config.yaml_values import TOO_DEEP
from scheduler.model.kind import Json
from scheduler.model.snapshot import KINDS, QUEUE_KIND, Document, kind_of

Implied = tuple[str | None, str | None]

NESTED_LIST = "a list's items must be a sequence of objects, and not of lists"
UNREADABLE = (ValueError, msgspec.DecodeError, RecursionError)

_TYPO_LIKENESS = 0.85
_PATH = re.compile(r"(.*) - at `\$\.?(.*)`", re.S)


class WrongObjectError(ValueError):
    """The caller adds the file and the line."""


class Identity(NamedTuple):
    kind: str  # with its group, such as Service.serving.knative.dev, if it has one of ours' name
    api_version: str
    is_known: bool
    is_other_version: bool = False

    def version_problem(self) -> str:
        return f"given as {self.api_version}, and Berth reads only {KINDS[self.kind].api_version}"


@lru_cache(maxsize=1024)
def identify(kind: str | None, api_version: str | None) -> Identity:
    if not kind:
        raise WrongObjectError("it has no kind, so it is not a Kubernetes object")
    kind = kind_of({"kind": kind, "apiVersion": api_version})
    _refuse_a_mistyped_queue(kind, api_version or "")
    _refuse_a_mistyped_list(kind)
    name = kind if kind in KINDS else _meant_by(kind)
    if name is None:
        return Identity(kind, api_version or "", is_known=False)
    ours = KINDS[name]
    api_version = api_version or ours.api_version
    group = api_version.rpartition("/")[0]
    # A custom resource's group always has a dot.
    if "." in group and group != ours.group:
        return Identity(f"{kind}.{group}" if kind == name else kind, api_version, is_known=False)
    if kind != name:
        raise WrongObjectError(f"{quote(kind)} is not a kind; did you mean {name}?")
    return Identity(name, api_version, True, api_version != ours.api_version)


def _refuse_a_mistyped_queue(kind: str, api_version: str) -> None:
    """Only its group tells it from other projects' queues, so it would pass for one of those."""
    ours, group = KINDS[QUEUE_KIND], api_version.strip().partition("/")[0].lower()
    if kind[:100].strip().lower() in ("queue", "queues") and (
        group == ours.group or "." not in group
    ):
        raise WrongObjectError(
            f"a queue needs the kind Queue and the apiVersion {ours.api_version}"
        )


def _refuse_a_mistyped_list(kind: str) -> None:
    """It would pass for an unrelated object, and all of its items would be lost."""
    letters = re.sub("[^a-z]", "", normalize("NFKC", kind[:100]).lower())
    for meant in (f"{item}List" for item in ("", *KINDS)):
        if letters == meant.lower() and kind != meant:
            raise WrongObjectError(f"{quote(kind)} is not a kind; did you mean {meant}?")


def _meant_by(kind: str) -> str | None:
    """A misspelt kind would pass for an unrelated one, and its object would silently be lost."""
    if kind.endswith("List"):
        return None
    return nearest(normalize("NFKC", kind[:100]).strip(), KINDS, _TYPO_LIKENESS)


def implied_by(wrapper: Wrapper) -> Implied:
    """The kind and apiVersion that the items of a list such as PodList leave out."""
    kind, version = wrapper.kind, wrapper.api_version
    if isinstance(kind, str) and kind.endswith("List") and kind != "List":
        item = kind_of({"kind": kind.removesuffix("List"), "apiVersion": version})
        return item, version if isinstance(version, str) else None
    return None, None


def check_size(json: Json) -> None:
    if len(json) > MAX_OBJECT_BYTES:
        raise WrongObjectError(f"an object is larger than the limit of {MAX_OBJECT_BYTES:,} bytes")


def decode_whole(json: Json) -> Document:
    check_size(json)
    document = msgspec.json.decode(json)
    if not isinstance(document, dict):
        raise WrongObjectError("not a Kubernetes object, which has an apiVersion and a kind")
    if is_too_deep(document):
        raise WrongObjectError(TOO_DEEP)
    return document


def in_words(error: Exception) -> str:
    """msgspec's message with the field first."""
    if isinstance(error, RecursionError):
        return TOO_DEEP
    if isinstance(error, msgspec.ValidationError) and (at := _PATH.match(str(error))):
        return f"{at[2]}: {at[1][0].lower()}{at[1][1:]}"
    return str(error)
