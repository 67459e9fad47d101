"""Names a slow or stuck plugin. It needs a thread, since such a plugin blocks the loop."""

import faulthandler
import logging
import os
import sys
import threading
import time
import traceback
from typing import Self

from scheduler.framework.guard.calls import Calls, Guarded
from scheduler.framework.profile import Settings
from scheduler.live.warnings import Warnings

STUCK_SECONDS = 1.0
SLOW_CALL_SECONDS = 0.25
SLOW_SHARE, SHARE_SECONDS = 0.5, 5.0
_STARVED_SECONDS = 10.0
_POLL_SECONDS = 0.25


class Watchdog:
    def __init__(self, settings: Settings) -> None:
        self._watched = [each.calls for each in settings.plugins() if isinstance(each, Guarded)]
        self._warnings = Warnings()
        self._loop_thread = threading.get_ident()
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="watchdog", daemon=True)

    def __enter__(self) -> Self:
        if self._watched:
            self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        if self._watched:
            self._thread.join()

    def exit_if_stuck(self) -> None:
        """For a signal handler. A stop without draining is like a crash, which is safe."""
        for calls in self._watched:
            if _running_for(calls) > STUCK_SECONDS:
                logging.error("stopped while the plugin %s was stuck", calls.name)
                os._exit(1)

    def _watch(self) -> None:
        since, seconds_then = time.monotonic(), [0.0] * len(self._watched)
        while not self._stopped.wait(_POLL_SECONDS):
            # Code that keeps the interpreter lock, as a regular expression does, stops this too.
            faulthandler.dump_traceback_later(_STARVED_SECONDS, file=2)
            for calls in self._watched:
                self._check_calls(calls)
            if (span := time.monotonic() - since) >= SHARE_SECONDS:
                for calls, before in zip(self._watched, seconds_then, strict=True):
                    if (share := (calls.seconds - before) / span) > SLOW_SHARE:
                        self._slow(calls, f"it took {min(share, 1):.0%} of the last {span:.0f} s")
                since, seconds_then = since + span, [calls.seconds for calls in self._watched]
        faulthandler.cancel_dump_traceback_later()

    def _check_calls(self, calls: Calls) -> None:
        if (seconds := _running_for(calls)) > STUCK_SECONDS:
            stack = traceback.extract_stack(sys._current_frames().get(self._loop_thread))
            self._warnings.warn(
                (calls.name, "stuck"),
                f"the plugin {calls.name} has been stuck{calls.locate(stack)} for {seconds:.0f} s, "
                "and nothing is scheduled until it returns",
            )
        elif (longest := calls.longest) > SLOW_CALL_SECONDS:
            calls.longest = 0.0
            self._slow(calls, f"one call took {longest:.2f} s")

    def _slow(self, calls: Calls, evidence: str) -> None:
        self._warnings.warn((calls.name, "slow"), f"the plugin {calls.name} is slow: {evidence}")


def _running_for(calls: Calls) -> float:
    since = calls.running_since
    return 0.0 if since is None else time.monotonic() - since
