import time

import pytest

from scheduler import NodePlugin
from scheduler.live import watchdog
from tests.builders import enabling, node, pod
from tests.support.rig import Rig, settings_of


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({"SLOW_CALL_SECONDS": 0.01}, "the plugin Sleepy is slow: one call took"),
        ({"SLOW_CALL_SECONDS": 999, "SHARE_SECONDS": 0.2}, "the plugin Sleepy is slow: it took"),
    ],
)
def test_a_slow_plugin_is_named(caplog, monkeypatch, limits, message):
    for name, value in limits.items():
        monkeypatch.setattr(watchdog, name, value)
    sleepy = type("Sleepy", (NodePlugin,), {"key": lambda s, p, c, n: time.sleep(0.02)})
    settings = settings_of(enabling("Sleepy"), sleepy)
    rig, give_up = Rig(node("a"), settings=settings), time.monotonic() + 60
    with watchdog.Watchdog(settings):
        while message not in caplog.text and time.monotonic() < give_up:
            rig.preview(pod("web"))
    assert message in caplog.text
