"""Writes to objects other than pods, when they are refused, lost or late."""

import pytest

from scheduler.engine.actions import Patch
from scheduler.engine.events import Refused, Unsure
from tests.builders import node, pod
from tests.claim_builders import NO_PROVISIONER, mounting, storage_class, volume, volume_claim
from tests.support.rig import Rig
from tests.support.volumes import complete_bindings, owners


@pytest.fixture
def rig():
    """`first` has reserved the only volume, and that write is unanswered."""
    made = Rig(node("a"), storage_class(provisioner=NO_PROVISIONER), volume("only", on="a"))
    made.stalls = lambda write: isinstance(write, Patch)
    for name in ("first", "second"):
        made.add(volume_claim(name), pod(name, volumes=mounting(name)))
    return made


def test_a_refused_write_frees_the_volume_and_shows_the_cause(rig):
    [write] = rig.unanswered
    rig.stalls = lambda write: False
    rig.answer(write, Refused(write, 403, "forbidden"))
    rig.settle()
    assert rig.message_of("first") == 'running PreBind plugin "VolumeBinding": forbidden'
    assert owners(rig) == {"only": "second"}


def test_a_write_with_an_unknown_outcome_keeps_the_volume_until_it_is_fenced(rig):
    [write] = rig.unanswered
    rig.answer(write, Unsure(write, "timed out"))
    rig.delete(rig.pod("first"))
    [fence] = rig.unanswered
    assert (fence.version, list(fence.change.body)) == (write.version, ["metadata"])
    assert not rig.engine.binds_are_settled
    rig.stalls = lambda write: False
    rig.settle()
    assert rig.server.perform(write).code == 409
    assert owners(rig) == {"only": "second"}
    assert rig.engine.binds_are_settled


def test_a_write_that_landed_though_its_reply_was_lost_is_built_on(rig):
    [write] = rig.unanswered
    rig.server.perform(write)
    rig.stalls = lambda write: False
    rig.answer(write, Unsure(write, "connection reset"))
    complete_bindings(rig)
    assert (owners(rig), rig.node_of("first")) == ({"only": "first"}, "a")


def test_a_volume_that_another_took_first_is_not_overwritten(rig):
    rig.patch(volume("only"), spec={"claimRef": {"namespace": "other", "name": "stranger"}})
    rig.stalls = lambda write: False
    rig.settle()
    assert owners(rig) == {"only": "stranger"}
    assert "didn't find available persistent volumes" in rig.message_of("first")


def test_a_conflict_that_no_change_explains_is_reported_and_backed_off_from(rig):
    def webhook(write):
        is_reservation = isinstance(write, Patch) and "spec" in write.change.body
        return Refused(write, 409, "denied") if is_reservation else rig.server.perform(write)

    rig.delete(rig.pod("second"))
    rig.answer_to, rig.stalls = webhook, lambda write: False
    rig.wait(10)
    assert rig.message_of("first").endswith("denied")
    assert len(rig.sent(Patch)) < 12


def test_an_old_version_in_a_new_list_does_not_free_the_volume(rig):
    [write] = rig.unanswered
    rig.watches.relist("PersistentVolume")
    rig.answer(write)
    for event in list(rig.watches.backlogs["PersistentVolume"]):
        rig.handle(event)
        assert rig.preview(rig.pod("second")).node is None


def test_a_volume_that_is_deleted_under_the_write_is_replaced(rig):
    rig.delete(volume("only"))
    rig.stalls = lambda write: False
    rig.add(volume("other", on="a"))
    assert owners(rig) == {"other": "first"}
    assert rig.engine.binds_are_settled
