"""What fuzzing has found in the parsers."""

import pytest

from scheduler.model import protobuf
from scheduler.model.cel import CelError, Program
from scheduler.model.cel.patterns import find_all
from scheduler.model.federation.wishes import SELECTOR, parse_wishes
from scheduler.model.resize_record import read_record
from scheduler.model.selector_text import parse_selector
from scheduler.model.taints import Toleration, parse_tolerations
from tests.builders import pod
from tests.claim_builders import CSI, csi_node, resource_slice
from tests.support.watches import parse


@pytest.mark.parametrize("start", ["", "!", "a", "a=", "a in"])
def test_a_run_of_spaces_in_a_selector_is_read_once(start):
    with pytest.raises(ValueError, match="not a label selector"):
        parse_selector(start + " " * 1_000_000 + "(", "a=b")


@pytest.mark.parametrize("text", ["x" * 4000, "a=" + "x" * 4000])
def test_an_error_quotes_only_the_start_of_a_long_word(text):
    with pytest.raises(ValueError, match=r": 'x{80}' is not a label (key|value)$"):
        parse_wishes({SELECTOR: text})


def test_a_deep_resize_record_is_unreadable():
    with pytest.raises(ValueError, match="nested too deeply"):
        read_record('{"other":' + "[" * 100_000, "uid")


def test_the_last_of_a_repeated_key_counts():
    assert parse_tolerations(b'[{"key": [], "key": "a"}]') == ((Toleration("a"),), "")


@pytest.mark.parametrize("data", [b"\x08", b"\x08\x80", b"\x0a\x05abc", b"\x0b", b"\xff" * 99])
def test_a_damaged_protocol_buffer_is_refused(data):
    with pytest.raises(ValueError, match="damaged or cut short"):
        protobuf.decode(data)


def test_fields_of_a_fixed_length_do_not_shift_the_next():
    assert protobuf.decode(b"\x0dabcd\x11abcdefgh\x18\xac\x02") == {
        1: [b"abcd"],
        2: [b"abcdefgh"],
        3: [300],
    }


@pytest.mark.parametrize("pattern", ["[0--9]", "[[a]", "[a&&b]", "[a||b]"])
def test_a_pattern_that_python_warns_of_is_refused(pattern):
    with pytest.raises(ValueError, match="do not take the pattern"):
        find_all("a", pattern)


def test_a_failure_that_quotes_half_a_character_is_an_ordinary_one():
    with pytest.raises(CelError, match="formatting clause"):
        Program('"%\N{MICRO SIGN}".format([1]) == ""', ()).holds({})


@pytest.mark.parametrize(
    ("device", "where"),
    [
        ([], r"devices\[0\]"),
        ({"name": 1}, "name"),
        ({"attributes": ["a"]}, "attributes"),
        ({"attributes": {"index": {"int": "3"}}}, "int"),
        ({"attributes": {"index": {"int": 2**63}}}, "int"),
        ({"capacity": {"memory": "1Gi"}}, "capacity"),
    ],
)
def test_a_device_of_the_wrong_shape_is_refused_with_its_field(device, where):
    with pytest.raises(ValueError, match=f"at `.*{where}"):
        parse(resource_slice("gpus", "n1", [device]))


def test_a_count_past_the_range_of_its_field_is_refused():
    with pytest.raises(ValueError, match=r"<= 2147483647 .*count"):
        parse(csi_node("n1", {CSI: 2**63}))
    rule = {"maxSkew": 2**63, "topologyKey": "zone", "whenUnsatisfiable": "ScheduleAnyway"}
    assert "<= 2147483647" in parse(pod("a", topologySpreadConstraints=[rule])).problem


def test_thousands_of_containers_with_a_resource_each_are_added_up():
    wide = pod("wide")
    wide["spec"]["containers"] = [
        {"name": f"c{n}", "resources": {"requests": {f"a.io/r{n}": "2", "cpu": "1m"}}}
        for n in range(3000)
    ]
    parsed = parse(wide)
    assert (parsed.request("cpu"), parsed.request("a.io/r2999")) == (3000, 2)
    assert parsed.problem == "it requests more than the limit of 128 different resources"


def test_a_pod_has_at_most_64_spread_constraints():
    rule = {"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
    rules = [rule | {"topologyKey": f"key-{n}"} for n in range(65)]
    assert len(parse(pod("a", topologySpreadConstraints=rules[:64])).spread) == 64
    assert "limit of 64" in parse(pod("a", topologySpreadConstraints=rules)).problem
