"""Reasons for waiting that have nothing to do with the nodes."""

from collections.abc import Iterator
from typing import NamedTuple

from scheduler.analysis.explain import wording
from scheduler.analysis.explain.events import Events
from scheduler.analysis.sightings import was_refused
from scheduler.analysis.world import World
from scheduler.model.kinds import VOLUME_CLAIM
from scheduler.model.pod import Pod

# A scheduler that is alive answers a new pod in seconds, even with a backlog.
_PATIENCE_SECONDS = 300
# cluster-autoscaler gives a node a quarter of an hour to come.
_PROVISION_SECONDS = 900
_SCALING_UP = ("TriggeredScaleUp", "Nominated")
_NOT_SCALING_UP = ("NotTriggerScaleUp", "FailedScaleUp", "FailedScheduling")
_NOT_PROVISIONED = ("ProvisioningFailed",)


class Dull(NamedTuple):
    cause: str  # shared by all pods that wait for the same reason; empty for a mere remark
    sentence: str
    blocks: bool = True  # whatever room there is


def dull_causes(world: World, pod: Pod, events: Events) -> Iterator[Dull]:
    if not pod.node_name:
        yield from _scheduler(world, pod)
    if world.decider_for(pod).is_gated(pod):
        gates = f"scheduling gate{'s' * (len(pod.gates) > 1)} {wording.some(pod.gates)}"
        yield Dull(gates, f"It has the {gates}: no scheduler tries it until that is removed.")
    yield from _autoscaler(world, pod, events)
    yield from _provisioner(world, pod, events)


def _scheduler(world: World, pod: Pod) -> Iterator[Dull]:
    serving, name = world.serving(pod), pod.scheduler_name
    was_tried, waited = was_refused(pod), world.now - pod.created
    if serving.is_live is False and was_tried:
        text = f'A scheduler has tried it, but none is known to serve "{name}" now'
        yield Dull("", f"{text}: {serving.evidence}.", blocks=False)
    elif serving.is_live is False:
        live = wording.some((f'"{each}"' for each in world.schedulers.live_names()), 5)
        others = f" Other names are {live}." if live else ""
        text = f'No live scheduler serves "{name}": {serving.evidence}.{others}'
        yield Dull(f'no live scheduler serves "{name}"', text)
    elif serving.is_live is None and not (was_tried or pod.gates) and waited > _PATIENCE_SECONDS:
        text = f"No scheduler has reported on it in {wording.span(waited)}"
        doubt = f'probably no scheduler serves "{name}"'
        yield Dull(doubt, f'{text}, so probably none serves "{name}".')
    elif serving.is_overdue:
        yield Dull("", f'The scheduler "{name}" may be down: {serving.evidence}.', blocks=False)


def _autoscaler(world: World, pod: Pod, events: Events) -> Iterator[Dull]:
    for said in events.about("Pod", pod.key, pod.uid, _SCALING_UP + _NOT_SCALING_UP):
        if said.reason == "FailedScheduling" and "karpenter" not in said.source.lower():
            continue  # a scheduler's own
        quoted = said.quoted(world.now)
        if said.reason not in _SCALING_UP:
            yield Dull("", f"An autoscaler is not adding a node for it. {quoted}.", blocks=False)
        elif said.at and world.now - said.at > _PROVISION_SECONDS:
            yield Dull("", f"An autoscaler's node for it is overdue. {quoted}.", blocks=False)
        else:
            text = f"An autoscaler is already at work on it. {quoted}."
            yield Dull("an autoscaler is adding a node", text, blocks=False)
        return


def _provisioner(world: World, pod: Pod, events: Events) -> Iterator[Dull]:
    for use in pod.claimed_volumes:
        claim = world.cluster.get(VOLUME_CLAIM, use.claim)
        if claim is None or claim.is_bound:
            continue
        failures = events.about("PersistentVolumeClaim", claim.key, claim.uid, _NOT_PROVISIONED)
        if failures:
            text = f"Its claim {claim.name} gets no volume. {failures[0].quoted(world.now)}."
            yield Dull("a volume cannot be provisioned", text, blocks=False)
        elif claim.selected_node:
            text = f"Its claim {claim.name} waits for a volume to be made on {claim.selected_node}."
            yield Dull("a volume is being provisioned", text, blocks=False)
