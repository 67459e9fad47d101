"""What the engine needs to know of the plugins that turn gangs and reservations on."""

from dataclasses import dataclass

from scheduler.framework.plugin import ArgumentError, K, Plugin
from scheduler.framework.profile import Profile
from scheduler.framework.steering import Steering
from scheduler.model.duration import Duration

LONGEST = 7 * 24 * 3600.0


@dataclass(frozen=True)
class Ganging(Plugin[K]):
    """Its filter keeps members in their domain, and other pods out of set-aside room."""

    timeout: Duration = Duration(600.0)  # noqa: RUF009 (a float)

    def __post_init__(self) -> None:
        if not 1 <= self.timeout <= LONGEST:
            raise ArgumentError("timeout", "must be from 1s to 168h")


@dataclass(frozen=True)
class ReservationRules(Steering):
    plain_pods: bool = False
    backfill: bool = True
    after: Duration = Duration(30.0)  # noqa: RUF009 (a float)
    patience: Duration = Duration(3600.0)  # noqa: RUF009 (a float)

    works_as_extender = False

    def __post_init__(self) -> None:
        if not 0 <= self.after <= LONGEST:
            raise ArgumentError("after", "must be from 0s to 168h")
        if not 1 <= self.patience <= LONGEST:
            raise ArgumentError("patience", "must be from 1s to 168h")


def gang_timeout(profile: Profile) -> float | None:
    """None if the profile takes members as plain pods."""
    return next((each.timeout for each in profile.filters if isinstance(each, Ganging)), None)


def reservation_rules(profile: Profile) -> ReservationRules | None:
    found = profile.steered_by(ReservationRules)
    return found[0][0] if found and gang_timeout(profile) else None
