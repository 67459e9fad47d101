"""One bash, into which commands are typed one by one, as a reader would."""

import itertools
import re
import select
import shlex
import signal
import subprocess

import psutil

from e2e.docs.forks import start_berth
from e2e.support.api import wait_until

PATIENCE = 180
_SERVES = re.compile(
    r"(kubectl )?berth (run|extender|federate|ui)\b(?!.*--print-config)|kube-scheduler "
)
_READY = re.compile(
    r"(Scheduling|Answering) for|Shadowing by|following the member|The page is at"
    r"|acquired lease",
    re.IGNORECASE,
)
_TROUBLE = re.compile(r'^Traceback|^(\S+ )?ERROR |"level": ?"error"|^error: ', re.MULTILINE)
_NEEDS_NO_SHELL = re.compile(r"berth (?!sandbox)[\w ./:=,-]+(#.*)?")


class Terminal:
    def __init__(self, traces, directory, variables):
        self._environment = traces.environment | variables
        self._logs = (directory.with_suffix(f".{n}.log") for n in itertools.count())
        self._servers_logs = []
        self._bash = traces.start(
            ["bash", "--noprofile", "--norc", "-o", "pipefail"],
            variables=variables,
            cwd=directory,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self._place = str(directory), variables["KUBECONFIG"]

    def type(self, text):
        """Its status and output. A server is awaited, and gets Ctrl-C unless it ends in `&`."""
        log = next(self._logs)
        log.write_text("")
        if _SERVES.match(text):
            self._servers_logs.append(log)
        if _NEEDS_NO_SHELL.fullmatch(text):
            status = self._fork(text, log)
        elif _SERVES.match(text):
            status = self._serve(text, log)
        else:
            self._send(text, log)
            status = self._status()
        return status, log.read_text()

    def assert_at_rest(self):
        assert self._jobs() == [], "the page leaves these running"
        for log in self._servers_logs:
            assert not _TROUBLE.search(text := log.read_text()), text

    def close(self):
        for process in self._jobs():
            process.kill()
        self._bash.kill()
        self._bash.communicate()

    def _serve(self, text, log):
        others = self._jobs()
        self._send(text, log)
        is_in_background = text.partition("#")[0].rstrip().endswith("&")
        if is_in_background:
            self._status()

        def own():
            return [each for each in self._jobs() if each not in others]

        wait_until(lambda: own() or log.read_text(), f"{text} to start", timeout=PATIENCE)
        _await_server(log, own)
        if is_in_background:
            return 0
        own()[0].send_signal(signal.SIGINT)
        return self._status()

    def _send(self, text, log):
        # The trap sees the failure of `a` in `a; b`.
        typed = f"eval {shlex.quote(text)} < /dev/null &> {shlex.quote(str(log))}"
        reply = r"""printf '%s\t%s\t%s\n' "${failed:-$?}" "$PWD" "$KUBECONFIG" """
        print(f"failed=; trap 'failed=$?' ERR; {typed}; {reply}", file=self._bash.stdin, flush=True)

    def _status(self):
        assert select.select([self._bash.stdout], [], [], PATIENCE)[0], "the command hangs"
        status, *self._place = self._bash.stdout.readline().rstrip("\n").split("\t")
        return int(status)

    def _fork(self, text, log):
        directory, kubeconfig = self._place
        environment = self._environment | {"KUBECONFIG": kubeconfig}
        words = shlex.split(text, comments=True)
        process = start_berth(words, directory, environment, log)
        try:
            if _SERVES.match(text):
                _await_server(log, process.is_alive)
                psutil.Process(process.pid).send_signal(signal.SIGINT)
            process.join(PATIENCE)
        finally:
            process.kill()
        return process.exitcode

    def _jobs(self):
        return psutil.Process(self._bash.pid).children()


def _await_server(log, is_alive):
    wait_until(lambda: _READY.search(log.read_text()) or not is_alive(), log, timeout=PATIENCE)
    assert is_alive(), f"the server ended:\n{log.read_text()}"
