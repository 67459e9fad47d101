"""The share of time that the page may take, on a clock of the test's own."""

import asyncio

import pytest

from scheduler.server.errors import RequestError
from scheduler.server.page.views import MAX_KEPT, MAX_WORKING, RENEWAL_SHARE, Views


class Rig:
    def __init__(self):
        self.now = self.busy = self.revision = 0
        self.done = []
        self.views = Views(lambda: self.revision, lambda: self.now, self.sleep)

    async def sleep(self, seconds):
        self.now += seconds
        await asyncio.sleep(0)

    def work(self, name, seconds=1):
        self.now += seconds
        self.busy += seconds
        self.done.append(name)
        return self.revision

    async def get(self, name):
        return int((await self.views.get(name, lambda: self.work(name))).body)


async def test_nothing_is_computed_again_until_something_changes():
    rig = Rig()
    await asyncio.gather(rig.get("a"), rig.get("a"))
    rig.now += 1000
    assert (await rig.get("a"), rig.done) == (0, ["a"])
    rig.revision = 1
    assert (await rig.get("a"), rig.done) == (1, ["a", "a"])


async def test_a_slow_answer_is_renewed_seldom_and_said_to_be_behind():
    rig = Rig()
    while rig.now < 1000:
        await rig.get("a")
        rig.revision, rig.now = rig.revision + 1, rig.now + 1
    assert rig.busy == pytest.approx(1000 * RENEWAL_SHARE, rel=0.02)
    assert rig.views.longest_pause == 10
    rig.now += 60
    assert rig.views.longest_pause == 0


async def test_new_questions_take_half_of_the_time_at_most_and_few_are_kept():
    rig = Rig()
    for name in [*range(MAX_KEPT + 1), MAX_KEPT, 0]:
        await rig.get(name)
    assert rig.done == [*range(MAX_KEPT + 1), 0]
    assert rig.now == 2 * rig.busy - 1


async def test_a_question_gets_in_between_the_slices_of_another():
    rig = Rig()

    def slices():
        for _ in range(3):
            rig.work("slice")
            yield
        return "whole"

    whole, _ = await asyncio.gather(rig.views.get("long", slices), rig.get("click"))
    assert (whole.body, rig.done) == (b'"whole"', ["slice", "click", "slice", "slice"])


async def test_too_many_questions_at_once_are_refused():
    rig = Rig()
    asked = map(rig.get, range(MAX_WORKING + 1))
    *answered, refused = await asyncio.gather(*asked, return_exceptions=True)
    assert answered == [0] * MAX_WORKING
    assert isinstance(refused, RequestError) and refused.status == 503


async def test_a_failure_does_not_stick():
    rig = Rig()
    with pytest.raises(ZeroDivisionError):
        await rig.views.get("a", lambda: 1 / 0)
    assert await rig.get("a") == 0
