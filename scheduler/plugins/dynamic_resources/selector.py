"""A CEL selector, evaluated once for all devices that agree in what it can read."""

import time
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

from scheduler.model.cel import CelError, Program, values
from scheduler.model.cel.program import TooLongError
from scheduler.model.cel.reading import Path
from scheduler.model.devices.slices import Device, Value
from scheduler.plugins.dynamic_resources.budget import SECONDS_PER_STEP, Allowance
from scheduler.state.lazy import Lazy

_SECTIONS = ("attributes", "capacity")
_MAX_KINDS, _MAX_PLANS = 4096, 256
_STEPS_TO_START = 15
_SLOW_SECONDS = 0.001  # far above any usual selector, so that those never depend on a clock


class _Read(NamedTuple):
    place: int  # among a device's values
    telling: frozenset[Value] | None  # the only texts that it tells from other texts
    other: Value  # stands for those others


class _Plan:
    """For the devices that have one list of fields."""

    def __init__(self, reads: list[_Read]) -> None:
        self.reads = reads
        self.results: dict[tuple[Value, ...], bool | str] = {}


@lru_cache(maxsize=1024)
def compiled(expression: str) -> Program | str:
    """The program, or why there is none."""
    try:
        return Program(expression, ("device",))
    except CelError as error:
        return str(error)


class Selector:
    def __init__(self, expression: str) -> None:
        program = compiled(expression)
        if isinstance(program, str):
            raise CelError(program)
        self._program = program
        self._too_long = ""
        self._plans: Lazy[tuple[str, ...], _Plan] = Lazy(self._plan, _MAX_PLANS)

    def judge(self, devices: Iterable[Device], allowance: Allowance) -> list[bool | str]:
        """For each device, whether it is selected, or the text of an error."""
        results = []
        fields = None
        for device in devices:
            if device.fields is not fields:
                fields, plan = device.fields, self._plans[device.fields]
            seen = []
            for place, telling, other in plan.reads:
                value = device.values[place]
                is_told = telling is None or value in telling or value[0] != "string"
                seen.append(value if is_told else other)
            kind = tuple(seen)
            result = plan.results.get(kind)
            if result is None:
                allowance.spend(_STEPS_TO_START + self._program.reading.cost // 4)
                if len(plan.results) >= _MAX_KINDS // len(self._plans):
                    plan.results.clear()
                read = {device.fields[r.place]: v for r, v in zip(plan.reads, kind, strict=True)}
                result = plan.results[kind] = self._timed(device, read, allowance)
            results.append(result)
        return results

    def _timed(self, device: Device, read: dict[str, Value], allowance: Allowance) -> bool | str:
        started = time.thread_time()
        result = self._too_long or self._evaluate(device, read)
        if (seconds := time.thread_time() - started) > _SLOW_SECONDS:
            allowance.left -= int(seconds / SECONDS_PER_STEP)
        return result

    def _plan(self, fields: tuple[str, ...]) -> _Plan:
        reading, reads = self._program.reading, []
        for place, field in enumerate(fields):
            path = ("device", *field.split("/", 2))
            compared = [texts for each, texts in reading.compared.items() if _meet(each, path)]
            if any(_meet(each, path) for each in reading.used):
                reads.append(_Read(place, None, ("", "")))
            elif compared:
                texts = set().union(*compared)
                telling = frozenset(("string", text) for text in texts)
                reads.append(_Read(place, telling, ("string", max(texts, default="") + "?")))
        return _Plan(reads)

    def _evaluate(self, device: Device, read: dict[str, Value]) -> bool | str:
        data: dict[str, Any] = {section: {} for section in _SECTIONS}
        for section, domain in self._domains(device, read):
            data[section][domain] = {}
        try:
            for field, value in read.items():
                if field == "driver":
                    data[field] = value[1]
                else:
                    section, domain, name = field.split("/", 2)
                    data[section][domain][name] = _plain(value)
            return self._program.holds({"device": data})
        except TooLongError as error:  # no other device is tried
            self._too_long = str(error)
            return self._too_long
        except (CelError, ValueError) as error:
            return str(error)

    def _domains(self, device: Device, read: dict[str, Value]) -> Iterable[tuple[str, str]]:
        """The device's own, and those that are looked up: in Kubernetes an absent one is empty.

        One that `in` or a loop could notice is not made up, so looking it up fails.
        """
        for field in device.fields[1:]:
            section, domain, _ = field.split("/", 2)
            yield section, domain
        reading = self._program.reading
        for path in (*reading.used, *reading.compared):
            if len(path) > 2 and (looked_in := path[1]) in _SECTIONS:
                named = path[2] or read.get("driver", ("", ""))[1]
                in_full = ("device", looked_in, named)
                noticed = (*reading.sought, *(each for each in reading.used if len(each) < 3))
                if not any(len(each) <= 3 and _meet(each, in_full) for each in noticed):
                    yield str(looked_in), named


def _meet(pattern: Path, path: Path) -> bool:
    """Whether one leads to the other."""
    return all(step in (None, other) for step, other in zip(pattern, path, strict=False))


def _plain(value: Value) -> Any:
    kind, content = value
    if kind == "quantity":
        return values.quantity(content)
    return values.semver(content) if kind == "version" else content
