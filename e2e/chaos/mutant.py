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


def _without_keeping_room():
    from scheduler.engine.actions import Bind
    from scheduler.engine.events import Refused, Unsure
    from scheduler.live.writer import Writer

    perform = Writer.perform

    async def take_doubt_for_failure(self, write):
        answer = await perform(self, write)
        is_doubt = isinstance(answer, Unsure) and isinstance(write, Bind)
        return Refused(write, 500, answer.message) if is_doubt else answer

    Writer.perform = take_doubt_for_failure


MUTANTS = {"without-fencing": _without_fencing, "without-keeping-room": _without_keeping_room}

if __name__ == "__main__":
    from scheduler.cli.main import main

    MUTANTS[sys.argv.pop(1)]()
    main()
