"""An orderly exit, whichever way the user asks for it."""

import signal
import sys
from types import FrameType

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_RETRY_SECONDS = 0.02


class _Stop(SystemExit):
    pass


def unwind_on_signals() -> None:
    """The first stop signal raises SystemExit. Later ones cannot cut the clean-up short."""
    sys.unraisablehook = _retry_swallowed_stop
    for number in _STOP_SIGNALS:
        if signal.getsignal(number) is not signal.SIG_IGN:  # As under nohup.
            signal.signal(number, _unwind)


def _unwind(number: int, _: object) -> None:
    for each in _STOP_SIGNALS:
        signal.signal(each, signal.SIG_IGN)
    raise _Stop(128 + number)


def _retry_swallowed_stop(unraisable: "sys.UnraisableHookArgs") -> None:
    """Python drops an exception that is raised inside a finaliser or a fork hook."""
    stop = unraisable.exc_value
    if not isinstance(stop, _Stop):
        sys.__unraisablehook__(unraisable)
        return

    def raise_again(_: int, frame: FrameType | None) -> None:
        if frame is None or frame.f_code is not _retry_swallowed_stop.__code__:
            raise _Stop(stop.code)
        signal.setitimer(signal.ITIMER_REAL, _RETRY_SECONDS)  # it would be dropped here too

    signal.signal(signal.SIGALRM, raise_again)
    signal.setitimer(signal.ITIMER_REAL, _RETRY_SECONDS)
