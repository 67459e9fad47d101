import subprocess
import sys

import pytest

PROGRAM = """
import os, signal, time
from scheduler.sandbox.signals import unwind_on_signals

def interrupt(*_):
    signal.raise_signal(signal.SIGINT)

class Finalised:
    __del__ = interrupt

unwind_on_signals()
try:
    {statement}
    time.sleep(10)
finally:
    interrupt()
    print("cleaned up")
"""


@pytest.mark.parametrize(
    "statement",
    [
        "interrupt()",
        "Finalised()",
        "os.register_at_fork(after_in_parent=interrupt); os.fork() or os._exit(0)",
    ],
)
def test_a_signal_unwinds_once_wherever_it_lands(statement):
    # A test run in the background would pass on an ignored SIGINT.
    heed = "import signal; signal.signal(signal.SIGINT, signal.SIG_DFL)"
    command = [sys.executable, "-c", heed + PROGRAM.format(statement=statement)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (result.returncode, result.stdout, result.stderr) == (130, "cleaned up\n", "")
