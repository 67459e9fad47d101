"""promtool, which conda-forge's Prometheus lacks: from PATH, or unpacked from the system's apt."""

import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from scheduler.sandbox.binaries import user_directory


def find_promtool():
    cached = user_directory("XDG_CACHE_HOME", ".cache") / "promtool"
    if found := shutil.which("promtool"):
        return Path(found)
    if not cached.exists():
        assert shutil.which("apt-get"), (
            "without apt, install Prometheus, so that promtool is on PATH"
        )
        cached.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=cached.parent) as directory:
            _unpack(Path(directory)).replace(cached)
    return cached


def _unpack(directory):
    """With package lists of its own, so it needs no root and changes nothing in the system."""
    (directory / "lists" / "partial").mkdir(parents=True)
    apt = ["apt-get", "-qq", f"-oDir::State::Lists={directory}/lists", f"-oDir::Cache={directory}"]
    # One broken source fails this, and need not be the one that has Prometheus.
    subprocess.run([*apt, "update"], check=False)
    for package in ("promtool", "prometheus"):  # newer systems split it off
        if subprocess.run([*apt, "download", package], cwd=directory, check=False).returncode == 0:
            [archive] = directory.glob(f"{package}_*.deb")
            subprocess.run(["dpkg-deb", "--extract", archive, directory / "root"], check=True)
            return directory / "root" / "usr" / "bin" / "promtool"
    raise AssertionError("apt has no Prometheus; put promtool on PATH")
