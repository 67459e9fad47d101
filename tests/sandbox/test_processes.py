import subprocess
import sys

import psutil
import pytest

from e2e.support.api import wait_until
from scheduler.model.errors import BerthError
from scheduler.sandbox.processes import ProcessGroup, last_words

OWNER = """
import sys
from scheduler.sandbox.processes import ProcessGroup
with ProcessGroup() as group:
    directory = group.scratch_directory()
    group.start("sleeper", sys.argv[1:], log=directory / "log")
    print(directory, flush=True)
    sys.stdin.read()
"""


def is_dead(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
def start_owner(tmp_path, monkeypatch):
    def start(*command):
        monkeypatch.setenv("TMPDIR", str(tmp_path))
        owner = subprocess.Popen(
            [sys.executable, "-c", OWNER, *command], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        assert owner.stdout.readline().decode().startswith(str(tmp_path))
        return owner

    return start


@pytest.mark.parametrize("killed", [False, True])
def test_grandchildren_and_directories_go_with_their_owner(start_owner, tmp_path, killed):
    owner = start_owner("sh", "-c", "sleep 600 & wait")
    wait_until(lambda: len(psutil.Process(owner.pid).children(recursive=True)) == 3)
    family = psutil.Process(owner.pid).children(recursive=True)
    if killed:
        owner.kill()
    owner.communicate()
    wait_until(lambda: all(map(is_dead, family)) and not list(tmp_path.iterdir()))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a parent-death signal")
def test_children_die_even_if_the_warden_is_killed_too(start_owner):
    owner = start_owner("sleep", "600")
    children = psutil.Process(owner.pid).children()
    [sleeper] = [child for child in children if child.name() == "sleep"]
    [warden] = set(children) - {sleeper}
    warden.kill()
    owner.kill()
    owner.communicate()
    wait_until(lambda: is_dead(sleeper))


def test_a_program_that_cannot_run_is_named(tmp_path):
    with ProcessGroup() as group, pytest.raises(BerthError, match=r"cannot run etcd .*No such"):
        group.start("etcd", [tmp_path / "absent"], log=tmp_path / "log")


def test_a_program_that_is_never_ready_is_named(tmp_path):
    with ProcessGroup() as group:
        child = group.start("etcd", ["sleep", "600"], log=tmp_path / "log")
        with pytest.raises(BerthError, match="etcd was not ready"):
            group.wait_until_ready(child, lambda: False, timeout=0)


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        (b"", "it printed nothing"),
        (b"starting\ndisk full\n\n", "disk full"),
        (b"Error: unknown flag\nUsage:\n  --help\n", "Error: unknown flag"),
        (b"    | KeyError: 'spec'\n    +------\n", "KeyError: 'spec'"),
        (b"a\x1b[2Jb\xff\n", "a [2Jb\ufffd"),
        (b"x" * 100_000, "x" * 400),
    ],
    ids=["empty", "last line", "usage", "exception group", "not text", "long"],
)
def test_last_words(tmp_path, log, expected):
    (tmp_path / "log").write_bytes(log)
    assert last_words(tmp_path / "log") == expected
