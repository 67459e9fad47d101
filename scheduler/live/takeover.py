"""What a new leader does before it decides.

It makes sure that no bind or allocation of the last leader can still land, and then that its own
view shows all those that did.
"""

import asyncio
import logging
import math
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from http import HTTPStatus

from scheduler.adapters.kube import object_writes, pod_writes
from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.envelopes import Garbled
from scheduler.adapters.kube.errors import ApiError, Refused
from scheduler.adapters.kube.outage import Outage
from scheduler.adapters.kube.paging import Pager
from scheduler.live.barrier import catch_up
from scheduler.live.driver import Driver
from scheduler.model.kinds import POD
from scheduler.model.pod import Pod

log = logging.getLogger(__name__)

# The API server gives a request up after 60 s. Waiting longer would let one pod that fails every
# patch stop all scheduling.
FENCE_PATIENCE_SECONDS = 60.0
_FENCE_RETRY_SECONDS = 0.5  # at most twice that between tries, since nothing is scheduled meanwhile
WATCH_PATIENCE_SECONDS = 2.0
_MARKERS_TRIED = 3
_Touch = Callable[[], Awaitable[object]]
_PASSING = (HTTPStatus.UNAUTHORIZED, HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)


async def take_over(driver: Driver, *, settled: bool, was_standby: bool) -> bool:
    """`settled` says that no bind of an earlier leader can land. Returns whether that now holds."""
    names = {profile.name for profile in driver.engine.settings.profiles}
    if was_standby:  # its watches may have stalled. Only for pods is a new list too slow.
        await asyncio.gather(*(driver.list_again(k) for k in driver.engine.kinds if k is not POD))
    are_objects_settled = settled or await _fence_objects(driver)
    unbound = await _unbound_pods(driver.client)
    pods = [p for p in unbound if p.scheduler_name in names and not (p.gates or p.terminating)]
    # With none, a write can succeed only for a pod that changes later, and to see that is to
    # have caught up.
    if not pods:
        return are_objects_settled
    # Whatever version they have by now: a 409 to `fence` might be a webhook's.
    touches = [partial(pod_writes.touch, driver.client, pod) for pod in pods]
    settled = settled or await fence_all(touches, "pending pods", driver.engine.window)
    await _catch_up(driver, pods)
    return settled and are_objects_settled


async def _fence_objects(driver: Driver) -> bool:
    """The lists that it goes by began after the last leader's end."""
    await driver.until(lambda: driver.feed.is_current, math.inf)
    if not (refs := driver.engine.unsettled()):
        return True
    touches = [partial(object_writes.touch, driver.client, *ref) for ref in refs]
    kinds = {kind for kind, _ in refs}
    what = " and ".join(sorted(kind.plural for kind in kinds))
    is_fenced = await fence_all(touches, what, driver.engine.window)
    await asyncio.gather(*map(driver.list_again, kinds))
    return is_fenced


async def _unbound_pods(client: ApiClient) -> list[Pod]:
    """A consistent read."""
    outage, pager = Outage("list the pending pods"), Pager(client, POD.path, "spec.nodeName=")
    while True:
        pods = []
        try:
            async for page in pager.pages():
                for item in page.items or ():
                    with suppress(ValueError):  # nobody can have bound a pod that cannot be read
                        pods.append(POD.parse(item))
        except (ApiError, Garbled) as error:
            outage.report(error)
            await asyncio.sleep(outage.next_delay(error))
        else:
            outage.end()
            return pods


async def fence_all(touches: Sequence[_Touch], what: str, width: int) -> bool:
    """False if some could not be fenced."""
    log.info("fencing %d %s, since the last leader did not stop cleanly", len(touches), what)
    outage, first_failure = Outage(f"fence the {what}", _FENCE_RETRY_SECONDS), math.inf
    refusals: list[ApiError] = []
    while True:
        failed: list[tuple[_Touch, ApiError]] = []
        left = iter(touches)
        await asyncio.gather(*(_fence_each(left, failed) for _ in range(width)))
        refusals += [error for _, error in failed if not _may_pass(error)]
        failed = [(touch, error) for touch, error in failed if _may_pass(error)]
        first_failure = min(first_failure, time.monotonic())
        if not failed or time.monotonic() - first_failure > FENCE_PATIENCE_SECONDS:
            break
        touches, error = [touch for touch, _ in failed], failed[0][1]
        outage.report(error)
        await asyncio.sleep(outage.next_delay(error))
    if unfenced := refusals + [error for _, error in failed]:
        log.warning("%d %s could not be fenced: %s", len(unfenced), what, unfenced[0])
    else:
        outage.end()
    return not unfenced


async def _fence_each(touches: Iterator[_Touch], failed: list[tuple[_Touch, ApiError]]) -> None:
    for touch in touches:
        try:
            await touch()
        except ApiError as error:
            if not (isinstance(error, Refused) and error.code == HTTPStatus.NOT_FOUND):
                failed.append((touch, error))


def _may_pass(error: ApiError) -> bool:
    return not isinstance(error, Refused) or error.code in _PASSING


async def _catch_up(driver: Driver, pods: list[Pod]) -> None:
    await driver.until(lambda: driver.feed.is_current, math.inf)
    for marker in pods[-_MARKERS_TRIED:]:
        with suppress(ApiError):
            if await catch_up(driver, marker, WATCH_PATIENCE_SECONDS):
                return
            break
    log.info("listing pods again, since the watch may be behind")
    await driver.list_again(POD)
