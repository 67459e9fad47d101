"""Runs a target in a child process, which may die of an input without ending the run."""

import math
import multiprocessing
import resource
import signal
import time
import traceback
import warnings
from collections import Counter
from dataclasses import dataclass, field
from random import Random

MAX_MEMORY = 2 << 30
MAX_SECONDS = 5.0  # of CPU for one input, so that a busy machine fails none

_processes = multiprocessing.get_context("fork")


@dataclass
class Outcome:
    counts: Counter = field(default_factory=Counter)  # taken, refused and failed
    findings: dict = field(default_factory=dict)  # the first input and its trace, by place

    def fail(self, place, data, trace):
        self.counts["failed"] += 1
        self.findings.setdefault(place, (data, trace))


class _TooSlow(BaseException):
    """Not an Exception, which Berth might catch."""


def input_of(target, seed, index):
    return target.make(Random(f"{seed}/{index}"))


def run(target, seed, inputs, seconds=math.inf, each=MAX_SECONDS):
    """Until there have been so many inputs, or they have taken so many seconds of CPU."""
    outcome = Outcome()
    while (start := outcome.counts.total()) < inputs and seconds > 0:
        receiver, sender = _processes.Pipe(duplex=False)
        work = (target, seed, range(start, inputs), seconds, each, sender)
        child = _processes.Process(target=_work, args=work, daemon=True)
        child.start()
        sender.close()
        spent = 0.0
        for verdict, spent in _received(receiver):  # noqa: B007 (the last one counts)
            if isinstance(verdict, str):
                outcome.counts[verdict] += 1
            else:
                outcome.fail(*verdict)
        child.join()
        if not child.exitcode:
            break
        place = f"the process ended with {child.exitcode}"
        outcome.fail(place, input_of(target, seed, outcome.counts.total()), place)
        seconds -= spent + each
    return outcome


def _received(receiver):
    with receiver:
        try:
            while True:
                yield receiver.recv()
        except EOFError:
            return


def _work(target, seed, indexes, seconds, each, sender):
    _lower(resource.RLIMIT_AS, MAX_MEMORY)
    _lower(resource.RLIMIT_CORE, 0)
    for category in (RuntimeWarning, FutureWarning):  # such as numpy's of an overflow
        warnings.simplefilter("error", category)
    signal.signal(signal.SIGPROF, _interrupt)
    for index in indexes:
        if time.process_time() > seconds:
            return
        # Native code may never look at the signal.
        _lower(resource.RLIMIT_CPU, math.ceil(time.process_time() + 2 * each))
        sender.send((_verdict(target, input_of(target, seed, index), each), time.process_time()))


def _lower(limit, soft):
    hard = resource.getrlimit(limit)[1]
    resource.setrlimit(limit, (soft if hard == resource.RLIM_INFINITY else min(soft, hard), hard))


def _interrupt(*_):
    raise _TooSlow


def _verdict(target, data, seconds):
    try:
        signal.setitimer(signal.ITIMER_PROF, seconds)
        try:
            target.check(data)
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
    except (Exception, _TooSlow) as error:
        if type(error) in target.refusals and str(error):
            return "refused"
        last = traceback.extract_tb(error.__traceback__)[-2 if type(error) is _TooSlow else -1]
        place = f"{type(error).__name__} at {last.filename}:{last.lineno}"
        lines = traceback.format_exception(error, limit=-6, chain=False)
        return place, data, "".join(line[:600] for line in lines)
    return "taken"
