"""How far the eviction of a whole gang has come."""

from dataclasses import dataclass, field

from scheduler.engine.pending import Pending
from scheduler.model.gangs.membership import GangKey
from scheduler.model.pod import Pod


@dataclass(eq=False, slots=True)
class Breakup:
    """Once one eviction is sent the rest follow, whatever becomes of the preemptors."""

    gang: GangKey
    # Keys of the members whose eviction has no answer yet. Leaders wait for the followers.
    followers: dict[str, None] = field(default_factory=dict)
    leaders: dict[str, None] = field(default_factory=dict)
    owners: dict[Pending, None] = field(default_factory=dict)  # their plans hold all the members
    riders: dict[Pending, None] = field(default_factory=dict)  # theirs count on some as leaving
    begun_for: Pod | None = None
    has_refusal: bool = False
    has_loss: bool = False

    def members(self) -> list[str]:
        return [*self.followers, *self.leaders]

    @property
    def is_thwarted(self) -> bool:
        """Every follower is still there, so the leaders may as well stay."""
        return self.has_refusal and not self.has_loss and not self.followers
