"""Names, UIDs and hashes, the same at every run."""

from hashlib import blake2b

import msgspec

from scheduler.model.snapshot import KINDS, Document, Snapshot, dig, key_of
from scheduler.model.timestamps import timestamp

_NO_WORDS = "bcdfghjklmnpqrstvwxz2456789"


def uid_of(*parts: object) -> str:
    text = blake2b("\0".join(map(str, parts)).encode(errors="replace"), digest_size=16).hexdigest()
    return f"{text[:8]}-{text[8:12]}-{text[12:16]}-{text[16:20]}-{text[20:]}"


def hash_of(template: Document) -> str:
    """It stands for the controllers' hash, which is of a Go struct and cannot be matched."""
    digest = blake2b(msgspec.json.encode(template, order="sorted"), digest_size=10).digest()
    return "".join(_NO_WORDS[byte % len(_NO_WORDS)] for byte in digest)


def generated(prefix: str, index: int) -> str:
    """The API server's suffixes have no vowels, so this is none of its names."""
    return f"{prefix}new{index}"


def prefix_of(kind: str, name: str) -> str:
    """For its pods' names. Workloads of different kinds may have the same name."""
    return f"{name}-{hash_of({kind: name})[:5]}-"


def stored(kind: str, metadata: Document, snapshot: Snapshot) -> Document:
    """The head of an object once it is applied. One that exists already keeps its UID."""
    head = {"apiVersion": KINDS[kind].api_version, "kind": kind, "metadata": metadata}
    key = key_of(head)
    uid = dig(snapshot.get(kind, key), "metadata", "uid") if kind != "Pod" else None
    kept = ("name", "namespace", "labels", "annotations", "ownerReferences")
    return head | {
        "metadata": {name: metadata[name] for name in kept if name in metadata}
        | {
            "uid": uid if uid and isinstance(uid, str) else uid_of(kind, key),
            "resourceVersion": "1",
            "creationTimestamp": timestamp(snapshot.taken_at),
        }
    }


def reference_to(owner: Document) -> Document:
    meta = owner["metadata"]
    return {
        "apiVersion": KINDS[owner["kind"]].api_version,
        "kind": owner["kind"],
        "name": meta["name"],
        "uid": meta.get("uid", ""),
        "controller": True,
    }


def controller_of(document: Document) -> tuple[str, str] | None:
    """Its kind and name."""
    references = dig(document, "metadata", "ownerReferences")
    for each in references if isinstance(references, list) else ():
        if dig(each, "controller"):
            return str(each.get("kind")), str(each.get("name"))
    return None
