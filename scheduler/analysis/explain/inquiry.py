"""What the answers to one question share, since it is costly to work out."""

from dataclasses import replace

from scheduler.analysis.explain.case import Case
from scheduler.analysis.gangs.kept_room import KeptRoom
from scheduler.analysis.gangs.muster import goes_with_its_gang
from scheduler.analysis.world import World
from scheduler.framework.decider import Decider
from scheduler.framework.gangs.contracts import Ganging
from scheduler.framework.nearness import Nearing
from scheduler.model.pod import Pod
from scheduler.model.snapshot import Document


class Inquiry:
    def __init__(self, world: World) -> None:
        self.world = world
        self.kept = KeptRoom(world)
        self.members_causes: dict[str, str] = {}  # by pod key; a gang's are found together
        self._plainer: dict[tuple[Decider, bool], Decider] = {}

    def case(self, pod: Pod, document: Document, only: str | None = None) -> Case:
        """Another scheduler does not keep a member in its gang's domain, or a pod near its data."""
        world = self.world
        decider = world.decider_for(pod)
        is_foreign = bool(pod.annotations) and not world.serving(pod).is_berth
        if is_foreign or (pod.gang and not goes_with_its_gang(world, pod)):
            if (decider, is_foreign) not in self._plainer:
                unheeded = (Ganging, Nearing) if is_foreign else (Ganging,)
                profile = decider.profile
                rest = tuple(each for each in profile.filters if not isinstance(each, Ganging))
                scores = tuple(each for each in profile.scores if not isinstance(each[0], unheeded))
                plain = replace(profile, filters=rest, scores=scores)
                self._plainer[decider, is_foreign] = world.decider_of(
                    plain, world.serving(pod).settings.seed
                )
            decider = self._plainer[decider, is_foreign]
        return Case(world, decider, pod, document, only)
