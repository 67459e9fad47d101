"""The CEL selectors that tests draw from, each with its meaning in Python."""

from dataclasses import dataclass

from tests.reference.requests import quantity

GPU, NIC = "gpu.example.com", "nic.example.com"
NUMA = "example.com/numa"


@dataclass(frozen=True)
class Device:
    driver: str
    pool: str
    listed: dict  # its entry in the slice
    slice_spec: dict

    @property
    def identity(self):
        return self.driver, self.pool, self.listed["name"]

    def typed(self, attribute):
        """{type: value} or None. A name without a domain is in the driver's."""
        return self._find("attributes", attribute)

    def __getitem__(self, attribute):
        if (typed := self.typed(attribute)) is None:
            raise LookupError(attribute)
        return next(iter(typed.values()))

    def amount(self, capacity):
        return quantity(self._find("capacity", capacity)["value"])

    def _find(self, section, wanted):
        def in_full(each):
            return each if "/" in each else f"{self.driver}/{each}"

        entries = self.listed.get(section, {}).items()
        return next((value for each, value in entries if in_full(each) == in_full(wanted)), None)


def _version(text):
    """In order of precedence, as far as the versions that are drawn need it."""
    release, _, preview = text.partition("+")[0].partition("-")
    return (*map(int, release.split(".")), not preview)


_GPU, _MEMORY = f'device.attributes["{GPU}"]', f'device.capacity["{GPU}"].memory'
_COMMON = 'device.attributes["example.com"]'

IS_GPU, IS_NIC = f'device.driver == "{GPU}"', f'device.driver == "{NIC}"'
FAILING = f"{_GPU}.absent == 1"

FOR_ANY = {
    IS_GPU: lambda d: d.driver == GPU,
    IS_NIC: lambda d: d.driver == NIC,
    f"has({_COMMON}.numa) && {_COMMON}.numa == 0": lambda d: d.typed(NUMA) == {"int": 0},
    f'{_GPU}.?model.orValue("none") != "t4"': lambda d: d.driver != GPU or d["model"] != "t4",
    f'"model" in {_GPU}': lambda d: d.driver == GPU,
    # The left side fails on a NIC, and CEL lets the right side absorb that.
    f"{_GPU}.healthy || {IS_NIC}": lambda d: d.driver == NIC or d["healthy"],
}
FOR_GPUS = {
    f'{_GPU}.model == "a100"': lambda d: d["model"] == "a100",
    f'{_GPU}.model in ["t4", "h100"]': lambda d: d["model"] in ("t4", "h100"),
    f'{_GPU}.model.upperAscii().endsWith("100")': lambda d: d["model"].endswith("100"),
    f'{_GPU}.model.matches("^[at][0-9]+$")': lambda d: d["model"][0] in "at",
    f"{_GPU}.healthy": lambda d: d["healthy"],
    f'cel.bind(g, {_GPU}, g.healthy && g.model != "h100")': (
        lambda d: d["healthy"] and d["model"] != "h100"
    ),
    f'{_MEMORY}.compareTo(quantity("40Gi")) >= 0': lambda d: d.amount("memory") >= 40 * 2**30,
    f'{_MEMORY}.isLessThan(quantity("42G"))': lambda d: d.amount("memory") < 42 * 10**9,
    f'{_MEMORY} == quantity("16384Mi")': lambda d: d.amount("memory") == 16 * 2**30,
    f'{_MEMORY}.sub(quantity("30Gi")).asInteger() > 0': lambda d: d.amount("memory") > 30 * 2**30,
    f'{_GPU}.firmware.isGreaterThan(semver("1.9.0"))': (
        lambda d: _version(d["firmware"]) > _version("1.9.0")
    ),
    f'{_GPU}.firmware.compareTo(semver("2.0.0")) < 0': (
        lambda d: _version(d["firmware"]) < _version("2.0.0")
    ),
    f"{_GPU}.firmware.major() == 2": lambda d: _version(d["firmware"])[0] == 2,
}
# Each raises LookupError where CEL fails.
MEANINGS = FOR_ANY | FOR_GPUS | {FAILING: lambda d: d[f"{GPU}/absent"] == 1}
