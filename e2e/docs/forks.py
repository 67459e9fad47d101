"""Starts `berth` from a process that has done its imports, which take most of a command's time."""

import multiprocessing
import os
import pkgutil
import sys

import scheduler
from scheduler.cli.main import main

_PRELOADED = ("adapters", "analysis", "cli", "config", "engine", "live", "server")


def _modules():
    for package in _PRELOADED:
        path = [f"{scheduler.__path__[0]}/{package}"]
        yield from (each.name for each in pkgutil.iter_modules(path, f"scheduler.{package}."))


def start_berth(words, directory, environment, log):
    forks = multiprocessing.get_context("forkserver")
    # Each child imports the main module again, and with it pytest.
    forks.set_forkserver_preload(["pytest", *_modules()])
    process = forks.Process(target=_berth, args=(words, directory, environment, log))
    process.start()
    return process


def _berth(words, directory, environment, log):
    os.chdir(directory)
    os.environ.clear()
    os.environ.update(environment)
    with log.open("w") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    sys.argv = words
    main()
