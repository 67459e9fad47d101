"""The names of container images, as people and container runtimes write them."""

import fnmatch
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from scheduler.model.node import Node

MAX_NAME_LENGTH = 512

_HUB, _OFFICIAL = "docker.io/", "library/"
_HUB_ALIASES = (_HUB, "index.docker.io/", "registry-1.docker.io/")
_PART = r"[\w*][\w.*-]*"
_WRITTEN = re.compile(
    rf"{_PART}(:[\d*]+(?=/))?(/{_PART})*(:{_PART})?(@(\*|\w+:[\da-fA-F*]+))?", re.ASCII
)
_BARE_DIGEST = re.compile(r"sha256:[\da-fA-F*]+")


def with_tag(name: str) -> str:
    """A name with neither a tag nor a digest means the latest."""
    return name if name.rfind(":") > name.rfind("/") else f"{name}:latest"


@lru_cache(maxsize=32_768)
def full_name(name: str) -> str:
    """With the registry and the namespace that Docker implies."""
    first, slash, path = name.partition("/")
    if first + slash not in _HUB_ALIASES:
        if slash and (first == "localhost" or "." in first or ":" in first):
            return name
        path = name
    return _HUB + path if "/" in path else _HUB + _OFFICIAL + path


@dataclass(frozen=True, slots=True)
class ImagePattern:
    """As a reader of nodes, it tells whether one has such an image."""

    text: str
    _is_among: Callable[[Mapping[str, int]], bool] = field(compare=False, repr=False)

    def __call__(self, node: Node) -> bool | None:
        return self._is_among(node.images) or None

    def narrowed_to(self, names: Iterable[str]) -> "ImagePattern":
        """The same for nodes that have no images but these, each of which is matched only once."""
        if "*" not in self.text:
            return self
        return _one_of(self.text, {name for name in names if self._is_among({name: 0})})


def _one_of(text: str, names: set[str]) -> ImagePattern:
    return ImagePattern(text, lambda images: not images.keys().isdisjoint(names))


def parse_image_pattern(written: str) -> ImagePattern:
    """`*` stands for any text. Raises a ValueError whose text follows the name."""
    if len(written) > MAX_NAME_LENGTH:
        raise ValueError(f"is longer than the limit of {MAX_NAME_LENGTH} characters")
    if _BARE_DIGEST.fullmatch(written):
        written = f"*@{written}"
    if not _WRITTEN.fullmatch(written):
        raise ValueError("is not an image name, such as nginx:1.27 or example.com/shop:*")
    name = _completed(written)
    full = full_name(name)
    if "*" not in name:
        short = full.removeprefix(_HUB)
        forms = {each for each in (short, short.removeprefix(_OFFICIAL)) if full_name(each) == full}
        forms.add(full)
        return _one_of(full, forms)
    # A wildcard may stand for the registry or the namespace too, so neither is implied for certain.
    either = "|".join(map(fnmatch.translate, (name, _HUB + name, full)))
    matches = re.compile(either).match
    return ImagePattern(name, lambda images: any(map(matches, map(full_name, images))))


def _completed(written: str) -> str:
    """Runtimes list a digest without a tag. Only a tag has capitals, and `*` may lead into one."""
    name, _, digest = written.partition("@")
    repository, _, tag = with_tag(name).rpartition(":")
    start, star, rest = repository.partition("*")
    repository = start.lower() + star + rest
    if digest:
        return f"{repository}@{digest.lower()}"
    is_open_ended = name.endswith("*") and name != with_tag(name)
    return repository if is_open_ended else f"{repository}:{tag}"
