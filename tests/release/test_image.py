"""What can be said of the image without building it."""

import tomllib
from importlib import metadata

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from release.helm import ROOT


def lines(name):
    """Without comments, and with continued lines joined."""
    text = (ROOT / name).read_text().replace("\\\n", "")
    return [line for line in text.splitlines() if line and not line.startswith("#")]


def pins(lock):
    """Each pin's hashes, for this interpreter. Any other line, such as an index, is an error."""
    found = {}
    for line in lines(lock):
        text, *hashes = (part.strip() for part in line.split("--hash="))
        pin = Requirement(text)
        assert hashes, f"{pin} has no hash"
        if pin.marker is None or pin.marker.evaluate():
            found[pin.name] = (str(pin.specifier), set(hashes))
    return found


def closure(requirements, extra=""):
    for each in map(Requirement, requirements or ()):
        if each.marker is None or each.marker.evaluate({"extra": extra}):
            yield canonicalize_name(each.name)
            for wanted in ("", *each.extras):
                yield from closure(metadata.requires(each.name), wanted)


def test_the_image_has_only_the_runtime_dependencies_as_they_are_tested():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    tested = pins("requirements.lock")
    needed = project["dependencies"] + project["optional-dependencies"]["cel"]
    expected = {name: tested[name] for name in closure(needed)}
    assert pins("requirements-image.lock") == expected, "run `make lock`"


def test_the_build_context_is_exactly_what_the_dockerfile_copies():
    copies = [line.split()[1:-1] for line in lines("Dockerfile") if line.startswith("COPY ")]
    sources = {name for names in copies if not names[0].startswith("--from=") for name in names}
    assert [name for name in sources if not (ROOT / name).exists()] == []
    first, *exceptions, last = lines(".dockerignore")
    assert (first, last) == ("*", "**/__pycache__")
    assert set(exceptions) == {f"!{name}" for name in sources}
