"""A program that cleans up after its parent, however that ends.

It leads the process group that the parent's children join, and reads NUL-terminated paths from
its standard input. That pipe closes when the parent finishes or dies, even by SIGKILL; the warden
then kills the group and removes the paths. It runs by file name, on the standard library alone.
"""

import os
import shutil
import signal
import sys
import time


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    group = os.getpid()
    paths = [os.fsdecode(path) for path in sys.stdin.buffer.read().split(b"\0")[:-1]]
    if not paths:
        os.killpg(group, signal.SIGKILL)
    # A leader cannot leave its group, so a child that can does the rest.
    if os.fork():
        os.wait()
        return
    os.setsid()
    os.killpg(group, signal.SIGKILL)
    for path in paths:
        # A dying process may still add a file.
        for _ in range(20):
            shutil.rmtree(path, ignore_errors=True)
            if not os.path.lexists(path):
                break
            time.sleep(0.05)


if __name__ == "__main__":
    main()
