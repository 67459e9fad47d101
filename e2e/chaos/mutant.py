"""Berth with one safeguard taken out, which the checker must catch.

python -m e2e.chaos.mutant without-fencing run --config FILE
"""

import sys


def _without_fencing():
    from scheduler.live import takeover

    async def nothing(*_):
        return True

    assert takeover.fence_all
    takeover.fence_all = nothing


def _without_keeping(name):
    from scheduler.engine import actions
    from scheduler.engine.events import Refused, Unsure
    from scheduler.live.writer import Writer

    perform = Writer.perform

    async def take_doubt_for_failure(self, write):
        answer = await perform(self, write)
        is_doubt = isinstance(answer, Unsure) and isinstance(write, getattr(actions, name))
        return Refused(write, 500, answer.message) if is_doubt else answer

    Writer.perform = take_doubt_for_failure


def _without_looking_for_room():
    from scheduler.framework.decider import Decider

    candidates = Decider.candidates

    def none_if_it_can_evict(self, attempt, shunned=()):
        rows = candidates(self, attempt, shunned)
        can_evict = attempt.nominated_row is None and getattr(self.refuse(attempt), "plan", None)
        return rows[:0] if can_evict else rows

    Decider.candidates = none_if_it_can_evict


MUTANTS = {
    "without-looking-for-room": _without_looking_for_room,
    "without-fencing": _without_fencing,
    "without-keeping-room": lambda: _without_keeping("Bind"),
    "without-keeping-devices": lambda: _without_keeping("Patch"),
}

if __name__ == "__main__":
    from scheduler.cli.main import main

    MUTANTS[sys.argv.pop(1)]()
    main()
