"""CEL selectors, and what each makes of one device. An e2e test holds kube-scheduler to them."""

from tests.claim_builders import GPU_DRIVER, device

GPU = f'device.attributes["{GPU_DRIVER}"]'
MEMORY = f'device.capacity["{GPU_DRIVER}"].memory'
FIRMWARE = f"{GPU}.firmware"


def sample_device(name):
    attributes = {"model": "a100-80", "index": 3, "healthy": True, "example.com/numa": 1}
    firmware = {"version": "1.10.0-rc.2+build5"}
    return device(name, capacity={"memory": "80Gi"}, firmware=firmware, **attributes)


SELECTING = [
    f'device.driver == "{GPU_DRIVER}"',
    f"{GPU}.healthy",
    f'{GPU}["index"] == 3 && device.attributes["example.com"].numa == 1',
    "device.attributes[device.driver].index == 3",
    f'cel.bind(g, {GPU}, g.healthy && g.model in ["t4", "a100-80"])',
    f'{GPU}.?absent.orValue("x") == "x" && {GPU}.?index.hasValue()',
    f"{GPU}.absent == 1 || true",
    '!has(device.attributes["other.com"].x) && device.capacity["other.com"].size() == 0',
    f'size({GPU}) == 4 && {GPU}.exists(name, name == "model")',
    'device.attributes.size() == 2 && "example.com" in device.attributes',
    f'{MEMORY} == quantity("81920Mi") && {MEMORY} in [quantity("80Gi")]',
    f'{MEMORY}.compareTo(quantity("80G")) == 1 && {MEMORY}.isLessThan(quantity("1Ti"))',
    f'{MEMORY}.sub(quantity("79Gi")).add(1).asInteger() == 1073741825',
    f"{MEMORY}.isInteger() && !quantity('1500m').isInteger()",
    f"{MEMORY}.asApproximateFloat() > 5 && sets.contains([1, 2], [2])",
    'sign(quantity("-1")) == -1 && isQuantity("1e3") && !isQuantity("200K")',
    f'{FIRMWARE}.isGreaterThan(semver("1.9.0")) && {FIRMWARE}.isLessThan(semver("1.10.0"))',
    f'{FIRMWARE} == semver("1.10.0-rc.2") && {FIRMWARE}.compareTo(semver("1.10.0-rc.10")) == -1',
    f"[{FIRMWARE}.major(), {FIRMWARE}.minor(), {FIRMWARE}.patch()] == [1, 10, 0]",
    'semver("1.0.0-1").isLessThan(semver("1.0.0-a")) && !isSemver("1.0.0-01")',
    'semver("v01.2", true) == semver("1.2.0") && !isSemver("v1.2") && !isSemver("1.2-a", true)',
    f'{GPU}.model.upperAscii().split("-")[0] == "A100" && {GPU}.model.matches("^a[0-9]+")',
    f'{GPU}.model.indexOf("0") == 2 && "abab".indexOf("a", 1) + "abab".lastIndexOf("ab", 1) == 2',
    '"x.indexOf(".size() == 10 && "%s-%d".format(["a", 1]) == "a-1"',
    "[1, 2, 1].indexOf(1) == 0 && [1, 2, 1].lastIndexOf(1) == 2 && [1].indexOf(5) == -1",
    "[1, 2].isSorted() && [1, 2].sum() == 3 && [2, 1].min() == 1 && [1, 2].max() == 2",
    "sets.equivalent([1, 1], [1]) && sets.intersects([1, 2], [2]) && !sets.contains([1], [2])",
    f'{GPU}.model.find("[0-9]+") == "100" && {GPU}.model.findAll("[0-9]+") == ["100", "80"]',
    '"a1b".findAll("[0-9]*") == ["", "1", ""] && "aaa".findAll("a", 2).size() == 2',
]
REJECTING = [
    f'{GPU}.model == "a100"',
    f'{GPU}.index == "3"',
    f"has({GPU}.absent) && {GPU}.absent",
    '"other.com" in device.attributes && device.attributes["other.com"].x == 1',
    f'{MEMORY}.isGreaterThan(quantity("80Gi"))',
]
FAILING = [
    f"{GPU}.absent == 1",
    'device.attributes["other.com"].x == 1',
    f"{GPU}.model",
    f"{GPU}.index / 0 == 1",
    f'{GPU}.model.isGreaterThan(semver("1.0.0"))',
    f'{FIRMWARE}.compareTo(quantity("1")) == 0',
    f"quantity({GPU}.model).isInteger()",
    f"semver({GPU}.model).major() == 1",
    'quantity("1.5").asInteger() == 1',
    "[1].filter(each, each > 1).min() == 1",
]
_DIGITS = str(list(range(11)))
# The API server's estimate of its cost lets it in.
TOO_LONG = f"{_DIGITS}.all(a, {_DIGITS}.all(b, {_DIGITS}.all(c, {_DIGITS}.all(d, true))))"
