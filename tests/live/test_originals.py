import json

import pytest
from msgspec import Raw

from scheduler.config.load import load_config
from scheduler.engine.events import Gone, Listed, Listing, Unreadable
from scheduler.live.originals import Originals
from scheduler.model.kinds import NODE, POD
from tests.builders import configuration, node, pod

GPU = "example.com/gpu"


def originals_for(**fields):
    config = configuration(extenders=[{"urlPrefix": "http://localhost", **fields}])
    return Originals(load_config(json.dumps(config)).settings)


def see(originals, kind, source):
    raw = Raw(json.dumps(source).encode())
    if keep := originals.keepers.get(kind):
        keep(kind.parse(raw), raw)
    return kind.parse(raw)


@pytest.mark.parametrize(
    ("fields", "kept"),
    [
        ({"bindVerb": "b"}, ""),
        ({"filterVerb": "f", "preemptVerb": "p", "nodeCacheCapable": True}, "plain gpu"),
        ({"filterVerb": "f", "managedResources": [{"name": GPU}]}, "gpu node"),
        ({"preemptVerb": "p", "managedResources": [{"name": GPU}]}, "plain gpu placed"),
    ],
)
def test_only_what_can_be_sent_is_kept(fields, kept):
    originals = originals_for(**fields)
    see(originals, NODE, node("node"))
    for each in (
        pod("plain"),
        pod("gpu", extra={GPU: "1"}),
        pod("placed"),
        pod("placed", nodeName="node"),
        pod("foreign", schedulerName="other"),
        pod("finished", nodeName="node") | {"status": {"phase": "Succeeded"}},
    ):
        see(originals, POD, each)
    keys = [*originals.pods, *originals.nodes]
    assert [key.removeprefix("default/") for key in keys] == kept.split()


@pytest.mark.parametrize(("kind", "build"), [(POD, pod), (NODE, node)])
def test_what_is_deleted_or_missing_from_a_list_is_dropped(kind, build):
    originals = originals_for(filterVerb="f")
    names = ("deleted", "missing", "listed", "unreadable")
    deleted, _, listed, unreadable = (see(originals, kind, build(name)) for name in names)
    originals.handle(Gone(kind, deleted))
    assert deleted.key not in originals.pods | originals.nodes
    originals.handle(Listing(kind))
    see(originals, kind, build("listed"))
    originals.handle(Unreadable(kind, unreadable.key))
    originals.handle(Listed(kind))
    assert [*originals.pods, *originals.nodes] == [listed.key, unreadable.key]
