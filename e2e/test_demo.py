"""`berth demo` shows the truth, and leaves nothing behind however it ends."""

import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from e2e.support.api import wait_until

DEMO = [sys.executable, "-m", "scheduler", "demo"]
# Makes the terminal on standard input the controlling one, as a login shell has it.
ON_A_TERMINAL = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"


@pytest.fixture
def demo(traces):
    with traces.start(
        DEMO,
        variables={"COLUMNS": "80"},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        yield process
        process.kill()


def test_the_demo_shows_every_scene(demo, traces):
    wait_until(lambda: traces.process("etcd"))
    output, errors = demo.communicate()
    assert (demo.returncode, errors) == (0, "")
    assert all(line == line.rstrip() and len(line) <= 80 for line in output.splitlines())
    text = " ".join(output.split())
    assert "3 in zone-a, 3 in zone-b, 3 in zone-c" in text
    assert "4 replicas on 4 nodes" in text
    assert "Berth evicted batch-" in text
    assert "0/4 nodes are available:" in text
    assert "2 Insufficient example.com/gpu" in text
    assert "trainer on simulated-5" in text
    last_picture = [line for line in output.splitlines() if line.startswith("  zone-")][-5:]
    assert [row.count("[cache]") for row in last_picture] == [1, 1, 0, 1, 1]
    assert traces.left() == []


@pytest.mark.parametrize("started", ["etcd", "run"])
def test_ctrl_c_again_and_again(demo, traces, started):
    wait_until(lambda: traces.process(started))

    def interrupt():
        with suppress(ProcessLookupError):
            os.killpg(demo.pid, signal.SIGINT)
        return demo.poll() is not None

    wait_until(interrupt)
    assert (demo.returncode, demo.stderr.read()) == (130, "")
    assert traces.left() == []


def test_sigterm(demo, traces):
    wait_until(lambda: traces.process("kube-apiserver"))
    demo.terminate()
    assert demo.wait() == 143
    assert traces.left() == []


def test_sigkill(demo, traces):
    wait_until(lambda: traces.process("run"))
    demo.kill()
    wait_until(lambda: traces.left() == [])


def test_a_closed_terminal(traces):
    terminal, device = pty.openpty()
    command = [sys.executable, "-c", ON_A_TERMINAL, *DEMO]
    demo = traces.start(command, stdin=device)
    os.close(device)
    wait_until(lambda: traces.process("kube-apiserver"))
    os.close(terminal)
    assert demo.wait() == 129
    assert traces.left() == []


def test_the_demo_fails_if_the_scheduler_dies(demo, traces):
    wait_until(lambda: traces.process("run")).kill()
    output, errors = demo.communicate()
    assert demo.returncode == 1
    assert errors.startswith("error: berth run died of signal 9")
    assert "Done" not in output
    assert traces.left() == []
