"""Finds the configuration in a file: alone, among other documents, or inside a ConfigMap."""

from collections.abc import Iterator
from typing import Any

from scheduler.config.documents import load_documents
from scheduler.config.findings import nearest, quote
from scheduler.config.schema import API_GROUP, API_VERSION, KIND
from scheduler.model.errors import BerthError

Located = tuple[dict[Any, object], str]
"""A document, and where it is, for messages."""


def locate_configuration(text: str, source: str) -> Located:
    documents = list(_mappings(load_documents(text, source)))
    found = list(_configurations(documents, source))
    if not found:
        raise BerthError(f"{source} holds no {KIND}: {_explain_absence(documents)}")
    if len(found) > 1:
        raise BerthError(
            f"{source} holds {len(found)} documents of kind {KIND}; keep one, "
            "with an entry under profiles for each scheduler"
        )
    _check_type(*found[0])
    return found[0]


def _mappings(documents: list[object]) -> Iterator[dict[Any, object]]:
    """Opens lists, as `kubectl get` prints them."""
    for document in documents:
        if isinstance(document, list):
            yield from _mappings(document)
        elif isinstance(document, dict):
            items = document.get("items")
            if document.get("kind") in ("List", "ConfigMapList") and isinstance(items, list):
                yield from _mappings(items)
            else:
                yield document


def _configurations(documents: list[dict[Any, object]], source: str) -> Iterator[Located]:
    for document in documents:
        data = document.get("data")
        if _is_configuration(document):
            yield document, source
        elif document.get("kind", "ConfigMap") == "ConfigMap" and isinstance(data, dict):
            for key, text in data.items():
                # Other keys may hold anything, so only a likely one is parsed.
                if isinstance(text, str) and KIND in text and "apiVersion" in text:
                    place = f"{source} (ConfigMap key {quote(key)})"
                    inner = _mappings(load_documents(text, place))
                    yield from ((each, place) for each in inner if _is_configuration(each))


def _is_configuration(document: dict[Any, object]) -> bool:
    version = document.get("apiVersion")
    in_group = isinstance(version, str) and version.startswith(API_GROUP)
    return document.get("kind") == KIND or (in_group and document.get("kind") != "Policy")


def _explain_absence(documents: list[dict[Any, object]]) -> str:
    kinds = [kind for document in documents if isinstance(kind := document.get("kind"), str)]
    if "Policy" in kinds:
        return "a scheduler Policy was removed in Kubernetes 1.23; write its rules as profiles"
    if "Config" in kinds:
        return "it is a kubeconfig, which goes to --kubeconfig"
    if kinds and not any(nearest(kind, [KIND]) for kind in kinds):
        return f"it has only {', '.join(map(quote, list(dict.fromkeys(kinds))[:5]))}"
    return f"one starts with 'apiVersion: {API_VERSION}' and 'kind: {KIND}'"


def _check_type(document: dict[Any, object], place: str) -> None:
    version = document.get("apiVersion")
    if isinstance(version, str) and version.startswith((f"{API_VERSION}a", f"{API_VERSION}b")):
        raise BerthError(
            f"{place}: apiVersion: {quote(version)} has been removed from Kubernetes; change it "
            f"to {API_VERSION}, and `berth config check` will name any field that has to change"
        )
    for name, expected in (("apiVersion", API_VERSION), ("kind", KIND)):
        if document.get(name) != expected:
            raise BerthError(f"{place}: {name}: must be {expected}")
