"""Whatever is listed as stored stands in some sample. A new field needs a new sample."""

import csv
import re

import pytest
import yaml

from tests.compatibility import SAMPLES
from tests.compatibility.surface import listed
from tests.compatibility.surface.outputs import paths_in

# A default constraint is refused if it has one.
UNUSABLE = "PodTopologySpread args.defaultConstraints[].labelSelector"


def files(pattern):
    return list(SAMPLES.parent.rglob(pattern))


def documents(pattern):
    return [each for path in files(pattern) for each in yaml.safe_load_all(path.read_text())]


def unused(listing, prefix, values):
    """The fields of those lines of a listing that start with `prefix`."""
    used = {path.lstrip(".") for each in values for path in paths_in(each)}
    lines = (line.removeprefix(prefix) for line in listed(listing) if line.startswith(prefix))
    fields = {found[1] for line in lines if (found := re.match(r"([^ :]+): ", line))}
    assert fields
    return {
        prefix + field
        for field in fields
        if not any(re.match(rf"{re.escape(field)}($|[.\[])", path) for path in used)
    }


@pytest.mark.parametrize("kind", ["Queue", "ResizePolicy", "MemberCluster"])
def test_every_field_of_a_resource(kind):
    objects = [each for each in documents("resources/*.yaml") if each["kind"] == kind]
    assert unused("resources", f"{kind} v1alpha1 ", objects) == set()


def test_every_value_of_the_chart():
    assert unused("chart-values", "", documents("values*.yaml")) == set()


def test_every_field_of_the_configuration():
    missing = unused("configuration", "--config ", documents("configuration*.yaml"))
    # Each point has the same two lists, and one of them is enough.
    assert {each for each in missing if not re.search(r"\.(en|dis)abled\[", each)} == set()
    assert unused("configuration", "--prometheus-config ", documents("prometheus*.yaml")) == set()


def test_every_arg_of_a_plugin():
    profiles = [each for file in documents("configuration*.yaml") for each in file["profiles"]]
    configs = [each for profile in profiles for each in profile["pluginConfig"]]
    missing = set()
    for name in {line.split()[0] for line in listed("plugins-and-presets") if " args." in line}:
        args = [each["args"] for each in configs if each["name"] == name]
        missing |= unused("plugins-and-presets", f"{name} args.", args)
    assert {each for each in missing if not each.startswith(UNUSABLE)} == set()


def test_every_label_and_annotation():
    text = "".join(path.read_text() for path in files("annotations*.yaml"))
    assert listed("labels-and-annotations") <= set(re.findall(r"berth\.dev/[-a-z]+", text))


@pytest.mark.parametrize("sheet", ["trace", "nodes"])
def test_every_column_of_a_sheet(sheet):
    headers = (next(csv.reader(path.read_text().splitlines())) for path in files(f"{sheet}*.csv"))
    used = {re.sub("[-_]", "", name) for header in headers for name in header}
    lines = (line for line in listed("sheet-columns") if line.startswith(f"--{sheet} "))
    assert {line.rpartition(" ")[2] for line in lines} <= used
