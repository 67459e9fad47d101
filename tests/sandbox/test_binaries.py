import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from scheduler.model.errors import BerthError
from scheduler.sandbox.binaries import PROGRAMS, find_binary, kubernetes_version


def program(directory, name, version="v1.34.3"):
    directory.mkdir(parents=True, exist_ok=True)
    path = directory / name
    path.write_text(f"#!/bin/sh\necho Kubernetes {version}\n")
    path.chmod(0o755)
    return path


@pytest.fixture(autouse=True)
def bare_machine(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path / "path"))
    monkeypatch.setenv("KUBEBUILDER_ASSETS", str(tmp_path / "assets"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.delenv("BERTH_SANDBOX_VERSION", raising=False)


class Rattler:
    """Stands in for the download. A `failure` strikes once, after the first program."""

    def __init__(self):
        self.installs = 0
        self.failure = None

    async def solve(self, *_, **__):
        return []

    async def install(self, _, prefix, **__):
        self.installs += 1
        for name in PROGRAMS:
            program(prefix / "bin", name)
            if failure := self.failure:
                self.failure = None
                raise failure


@pytest.fixture
def rattler(monkeypatch):
    fake = Rattler()
    monkeypatch.setattr("rattler.solve", fake.solve)
    monkeypatch.setattr("rattler.install", fake.install)
    return fake


def test_assets_come_before_path(tmp_path):
    on_path = program(tmp_path / "path", "etcd")
    assert find_binary("etcd") == on_path
    in_assets = program(tmp_path / "assets", "etcd")
    assert find_binary("etcd") == in_assets


@pytest.mark.parametrize("version", ["v1.33.1", "v1.34.30", "v1.34.3-custom"])
def test_pinned_passes_over_other_versions(tmp_path, rattler, version):
    other = program(tmp_path / "assets", "kube-scheduler", version)
    assert find_binary("kube-scheduler") == other
    assert find_binary("kube-scheduler", pinned=True).is_relative_to(tmp_path / "cache/berth")
    exact = program(tmp_path / "path", "kube-scheduler")
    assert find_binary("kube-scheduler", pinned=True) == exact


def test_callers_at_once_share_one_install(rattler):
    together = threading.Barrier(len(PROGRAMS))

    def find(name):
        together.wait()
        return find_binary(name).is_file()

    with ThreadPoolExecutor(len(PROGRAMS)) as pool:
        assert all(pool.map(find, PROGRAMS))
    assert rattler.installs == 1


@pytest.mark.parametrize(
    ("failure", "raised", "message"),
    [
        (RuntimeError("no route\nto host"), BerthError, "conda-forge: no route to host"),
        (SystemExit(130), SystemExit, "130"),
    ],
)
def test_half_an_install_is_not_used(rattler, failure, raised, message):
    rattler.failure = failure
    with pytest.raises(raised, match=message):
        find_binary("etcd")
    assert find_binary("etcd").is_file()
    assert rattler.installs == 2


@pytest.mark.parametrize("lost", [".complete", "bin/kubectl"])
def test_a_damaged_cache_is_filled_again(rattler, lost):
    (find_binary("etcd").parents[1] / lost).unlink()
    assert find_binary("kubectl").is_file()
    assert rattler.installs == 2


def test_an_unusable_cache_is_named(tmp_path):
    (tmp_path / "cache").touch()
    with pytest.raises(BerthError, match=r"Not a directory.*XDG_CACHE_HOME"):
        find_binary("etcd")


def test_a_missing_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "rattler", None)
    with pytest.raises(BerthError, match=r"needs py-rattler.*`sandbox` extra"):
        find_binary("etcd")


def test_another_version_is_chosen_in_full(monkeypatch):
    monkeypatch.setenv("BERTH_SANDBOX_VERSION", " v1.29.4")
    assert kubernetes_version() == "1.29.4"
    monkeypatch.setenv("BERTH_SANDBOX_VERSION", "1.29")
    with pytest.raises(BerthError, match="must be a full version"):
        kubernetes_version()
