import asyncio

from scheduler.adapters.kube.errors import Unreachable
from scheduler.operators.federation.jobs.lanes import Lanes


async def test_a_members_outage_is_logged_once_and_hides_no_crash(caplog):
    lanes, ended = Lanes(), asyncio.Queue()

    def start(key, error):
        async def work():
            raise error

        lanes.start(key, "east", f"keep {key}", work, lambda: ended.put_nowait(key))

    start("a", Unreachable("no route"))
    start("b", Unreachable("no route"))
    start("c", crash := KeyError("odd"))
    assert {await ended.get() for _ in "abc"} == set("abc")
    assert [(each.message, each.exc_info and each.exc_info[1]) for each in caplog.records] == [
        ("cannot keep a, and will keep trying: no route", None),
        ("cannot keep c, and will keep trying", crash),
    ]
