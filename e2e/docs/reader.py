"""Follows a page from top to bottom, in a copy of the clone and with a home of its own."""

import re
import shlex
import shutil
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path

from e2e.docs.settings import PROMETHEUS
from e2e.docs.terminal import Terminal
from e2e.support.traces import Traces
from release.helm import helm_program
from scheduler.sandbox.binaries import PROGRAMS, find_binary, user_directory
from tests.docs.manual import ROOT, SHELLS, Command, blocks, commands, statements
from tests.docs.not_run import excuses

# Nothing else is on PATH, so a new block with sudo or docker fails without running it.
_TOOLS = ("base64", "bash", "cat", "cp", "curl", "grep", "mkdir", "sed", "sh", "sort", "uniq")
_COPIED = ("charts", "examples", "manifests")
_NO_CLUSTER = "/dev/null/the-page-is-given-no-cluster"
_NO_PROMETHEUS = "the-page-is-given-no-prometheus"
# Pages share a sandbox, so this is typed once, after the last.
_DOWN = "berth sandbox down; unset KUBECONFIG"
# A reader who asks too early asks again.
_ASKS = re.compile(r"(berth (explain|queues)|kubectl (\S+ \S+ )?(get|wait|top)|curl) ")
_ASKING_SECONDS = 90
_EMPTY = """
    kubectl delete deploy,rs,sts,jobs,pods,pvc,pv -A --all --force --grace-period=0
    kubectl wait --for=delete pods -A --all
    kubectl delete leases -n kube-system berth kube-scheduler --ignore-not-found
"""


def runnable(page):
    return [c for block in blocks(page, *SHELLS) if not excuses(block) for c in commands(block)]


class Reader:
    def __init__(self, traces, directory, prometheus):
        self._traces, self._directory, self._prometheus = traces, directory, prometheus
        self._variables = {
            "HOME": str(directory),
            "PATH": str(_programs(directory / "bin")),
            "XDG_CACHE_HOME": str(user_directory("XDG_CACHE_HOME", ".cache").parent),
            "XDG_CONFIG_HOME": str(directory / ".config"),
            "XDG_STATE_HOME": str(directory / ".local/state"),
            "HELM_CACHE_HOME": str(directory / "helm"),
            "KUBECONFIG": _NO_CLUSTER,
            "KUBERNETES_SERVICE_HOST": "",
            "COLUMNS": "100",
        }

    def follow(self, page, setting):
        written = runnable(page)
        stale = [key for key in setting.replace if not any(key in each.text for each in written)]
        starts = [*setting.before, *setting.shows]
        stale += [key for key in starts if not any(each.text.startswith(key) for each in written)]
        assert stale == [], f"{page} no longer has these"
        name, before = Path(page).stem, dict(setting.before)
        with self.terminal(name, in_sandbox=setting.in_sandbox) as terminal:
            for command in written:
                for start in [each for each in before if command.text.startswith(each)]:
                    run(terminal, before.pop(start).replace(PROMETHEUS, self._prometheus))
                text = command.text.replace(PROMETHEUS, self._prometheus)
                shows = [value for start, value in setting.shows.items() if text.startswith(start)]
                for old, new in setting.replace.items():
                    text = text.replace(old, new)
                if not text.startswith(_DOWN):
                    _enter(terminal, command._replace(text=text), shows)
            run(terminal, setting.after)
            terminal.assert_at_rest()

    @contextmanager
    def terminal(self, name, *, in_sandbox=False):
        variables = dict(self._variables)
        if in_sandbox:
            variables["KUBECONFIG"] = str(self._directory / ".local/state/berth/sandbox/kubeconfig")
        clone = self._directory / name
        for folder in _COPIED:
            shutil.copytree(ROOT / folder, clone / folder, dirs_exist_ok=True)
        with closing(Terminal(self._traces, clone, variables)) as terminal:
            if in_sandbox:
                run(terminal, _EMPTY)
            yield terminal


@contextmanager
def new_reader(directory, prometheus=_NO_PROMETHEUS):
    with Traces(directory) as traces:
        reader = Reader(traces, directory, prometheus)
        try:
            yield reader
        finally:
            traces.note_processes()
            with reader.terminal("last") as terminal:
                run(terminal, _DOWN)
        assert traces.left() == []


def run(terminal, script):
    for statement in statements(script):
        _enter(terminal, Command(statement))


def _enter(terminal, command, shows=()):
    deadline = time.monotonic() + _ASKING_SECONDS * bool(_ASKS.match(command.text))
    while True:
        status, output = terminal.type(command.text)
        is_as_shown = command.shown in output and all(re.search(each, output) for each in shows)
        if (status == command.status and is_as_shown) or time.monotonic() > deadline:
            break
        time.sleep(0.2)
    print(f"$ {command.text}\n{output[-3000:]}")
    assert status == command.status, command.text
    assert is_as_shown, f"{command.text} should show {command.shown or shows}"


def _programs(folder):
    folder.mkdir()
    scripts = Path(sys.executable).parent
    found = {name: scripts / name for name in ("berth", "kubectl-berth")}
    found |= {name: find_binary(name, pinned=True) for name in PROGRAMS}
    found |= {name: shutil.which(name) for name in _TOOLS} | {"helm": helm_program()}
    for name, path in found.items():
        assert path, f"the docs need {name}"
        (folder / name).symlink_to(path)
    # Through a link, Python would not find its venv.
    (folder / "python").write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n')
    (folder / "python").chmod(0o755)
    return folder
