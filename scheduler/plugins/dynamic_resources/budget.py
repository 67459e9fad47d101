"""Work is counted in steps, so that a decision does not depend on a clock."""

SECONDS_PER_STEP = 2e-6
PER_ATTEMPT = 100_000
_PER_SECOND, _LEAST, _MOST = 2_500, 250, 50_000


class ExhaustedError(Exception):
    """The attempt has done its share. What it found out is kept for the next."""


class Allowance:
    def __init__(self) -> None:
        self.left = PER_ATTEMPT

    def renew(self, *, unlimited: bool = False) -> None:
        self.left = 2**62 if unlimited else PER_ATTEMPT

    def spend(self, steps: int) -> None:
        """Whatever is begun may be finished, so every attempt gets further."""
        if self.left <= 0:
            raise ExhaustedError
        self.left -= steps


def steps_per_node(timeout: float) -> int:
    """To kube-scheduler, 0 means no limit."""
    return max(_LEAST, min(int(timeout * _PER_SECOND), _MOST)) if timeout else _MOST
