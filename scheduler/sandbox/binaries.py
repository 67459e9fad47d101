"""Finds the control plane's programs, and installs them if the machine has none."""

import fcntl
import os
import platform
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from scheduler.model.errors import BerthError
from scheduler.sandbox.extra import sandbox_extra

DEFAULT_VERSION = "1.34.3"
PROGRAMS = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl")

_CHANNEL = "conda-forge"


class Bundle(NamedTuple):
    """Packages that are installed together, in a folder of the cache."""

    folder: str
    title: str
    packages: tuple[str, ...]
    programs: tuple[str, ...]


def kubernetes_version() -> str:
    given = os.environ.get("BERTH_SANDBOX_VERSION", "").strip().removeprefix("v")
    if given and not re.fullmatch(r"1\.[0-9]{1,3}\.[0-9]{1,3}", given):
        raise BerthError(
            f"BERTH_SANDBOX_VERSION must be a full version, such as 1.29.4, not {given[:40]!r}"
        )
    return given or DEFAULT_VERSION


def _kubernetes() -> Bundle:
    version = kubernetes_version()
    packages = ("etcd >=3.4", f"kubernetes-server =={version}", f"kubernetes-client =={version}")
    return Bundle(f"kubernetes-{version}", "Kubernetes", packages, PROGRAMS)


def find_binary(name: str, *, pinned: bool = False) -> Path:
    """Look in KUBEBUILDER_ASSETS, then on PATH, then in the cache, which is filled on first use.

    With `pinned`, a Kubernetes program of any version but the sandbox's is passed over.
    """
    if name not in PROGRAMS:
        raise ValueError(f"{name} is not one of {', '.join(PROGRAMS)}")
    for candidate in _on_this_machine(name):
        if not pinned or name == "etcd" or _is_pinned_version(candidate):
            return candidate
    return installed(_kubernetes()) / "bin" / name


def user_directory(variable: str, default: str) -> Path:
    """Berth's folder under an XDG base directory. The specification ignores relative paths."""
    base = Path(os.environ.get(variable, ""))
    return (base if base.is_absolute() else Path.home() / default) / "berth"


def _on_this_machine(name: str) -> Iterator[Path]:
    for search_path in (os.environ.get("KUBEBUILDER_ASSETS"), os.environ.get("PATH")):
        if search_path and (found := shutil.which(name, path=search_path)):
            yield Path(found).absolute()


def _is_pinned_version(program: Path) -> bool:
    arguments = ["version", "--client"] if program.name == "kubectl" else ["--version"]
    try:
        result = subprocess.run([program, *arguments], capture_output=True, timeout=60, check=True)
    except (OSError, subprocess.SubprocessError):
        return False
    return f"v{kubernetes_version()}".encode() in result.stdout.split()


def installed(bundle: Bundle) -> Path:
    """Its prefix, which is filled on first use."""
    cache = user_directory("XDG_CACHE_HOME", ".cache")
    prefix = cache / f"{bundle.folder}-{platform.machine()}"
    if _is_complete(bundle, prefix):
        return prefix
    try:
        cache.mkdir(parents=True, exist_ok=True)
        with (cache / "install.lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                print("Waiting for another install to finish", file=sys.stderr)
                fcntl.flock(lock, fcntl.LOCK_EX)
            if not _is_complete(bundle, prefix):
                _install(bundle, prefix, downloads=cache / "downloads")
    except OSError as error:
        raise BerthError(
            f"cannot install {bundle.title} in {cache}: {error.strerror}. "
            "Set XDG_CACHE_HOME to choose another place"
        ) from None
    return prefix


def _is_complete(bundle: Bundle, prefix: Path) -> bool:
    expected = [prefix / ".complete", *(prefix / "bin" / name for name in bundle.programs)]
    return all(path.exists() for path in expected)


def _install(bundle: Bundle, prefix: Path, *, downloads: Path) -> None:
    import asyncio

    with sandbox_extra():
        import rattler

    async def solve_and_install() -> None:
        progress = sys.stderr.isatty()
        records = await rattler.solve(
            [_CHANNEL],
            bundle.packages,
            gateway=rattler.Gateway(cache_dir=downloads / "index", show_progress=progress),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        megabytes = sum(record.size or 0 for record in records) // 10**6
        print(f"Downloading {len(records)} packages, {megabytes} MB", file=sys.stderr)
        await rattler.install(
            records, prefix, cache_dir=downloads / "packages", show_progress=progress
        )

    print(f"Installing {bundle.title} in {prefix}", file=sys.stderr)
    # Whatever is here was left by an install that was killed.
    shutil.rmtree(prefix, ignore_errors=True)
    try:
        asyncio.run(solve_and_install())
        for name in bundle.programs:
            (prefix / "bin" / name).stat()  # a package may lack one
        (prefix / ".complete").touch()
    except Exception as error:  # py-rattler's exceptions share no base class.
        raise BerthError(
            f"cannot install {bundle.title} from {_CHANNEL}: {' '.join(str(error).split())}. "
            f"Check the network, or put {', '.join(bundle.programs)} on PATH"
        ) from None
    finally:
        shutil.rmtree(downloads, ignore_errors=True)
        if not _is_complete(bundle, prefix):
            shutil.rmtree(prefix, ignore_errors=True)
