"""Holds a question back for a moment, until the view has what kube-scheduler already knows.

Each wait is dropped once it has been in vain, and taken up again when it would have served. So a
client that never binds, or asks about pods that do not exist, is not kept waiting.
"""

from scheduler.engine.extender.extender import Extender
from scheduler.live.driver import Driver
from scheduler.model.pod import Pod

WATCH_LAG_SECONDS = 0.25
BIND_LAG_SECONDS = 0.05
SATURATION_SECONDS = 5.0


class Pacing:
    def __init__(self, extender: Extender, driver: Driver) -> None:
        self._extender, self._driver = extender, driver
        self._pods_appear = self._binds_follow = False
        self._last_pod: Pod | None = None
        self._awaited_bind: str | None = None

    def passed(self, pod: Pod) -> None:
        """kube-scheduler sends this pod's /bind and the next pod's /filter at the same moment."""
        self._awaited_bind = pod.key

    def bind_came(self) -> None:
        self._binds_follow = True

    def bind_answered(self, key: str) -> None:
        if self._awaited_bind == key:
            self._awaited_bind = None
            self._driver.nudge()

    async def catch_up(self, pod: Pod) -> None:
        extender, until = self._extender, self._driver.until
        if self._binds_follow and self._awaited_bind != pod.key:
            self._binds_follow = await until(self._shows_last_bind, BIND_LAG_SECONDS)
        self._awaited_bind = None
        if self._pods_appear or (self._last_pod and extender.has_seen(self._last_pod)):
            await until(lambda: extender.has_seen(pod), WATCH_LAG_SECONDS)
        self._pods_appear, self._last_pod = extender.has_seen(pod), pod
        # Or binds would queue up behind the API server until kube-scheduler gave up on them.
        await until(lambda: not extender.is_saturated, SATURATION_SECONDS)

    async def await_last_bind(self, pod: Pod) -> None:
        """Before evictions it is always worth the wait. Without /bind, the watch shows it."""
        if self._awaited_bind != pod.key:
            await self._driver.until(self._shows_last_bind, WATCH_LAG_SECONDS)
        self._awaited_bind = None

    def _shows_last_bind(self) -> bool:
        key = self._awaited_bind
        return key is None or key in self._extender.cluster.pods.by_key
