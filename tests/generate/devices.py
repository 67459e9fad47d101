"""Device classes, slices and claims."""

from tests import claim_builders as build
from tests.generate import vocabulary as words
from tests.reference import device_selectors as cel
from tests.reference.allocator import alternatives
from tests.reference.device_selectors import GPU, NIC, NUMA

CLASSES = ("gpu", "nic", "any")


def device_class(dice, name):
    narrower = dice.some(cel.FOR_GPUS, 1, 1) if dice.chance(0.25) else []
    expressions = {"gpu": [cel.IS_GPU, *narrower], "nic": [cel.IS_NIC], "any": []}[name]
    return build.device_class(name) | {"spec": {"selectors": build.cel(*expressions)}}


def gpus(dice, prefix="gpu"):
    """Often several of one kind, as in a real machine."""
    kinds = dice.several(_gpu, 1, 3)
    return [
        dice.choice(kinds) | {"name": f"{prefix}-{index}"} for index in range(dice.randint(1, 4))
    ]


def local_slices(dice, node_name, generation):
    """One pool, in one slice or two. Now and then the second is yet to come."""
    parts = ["gpu", "more"][: dice.choice([1, 1, 1, 2])]
    of_pool = {"pool": node_name, "generation": generation, "slices": len(parts)}
    made = [
        build.resource_slice(dice.name("slice"), node_name, gpus(dice, part), **of_pool)
        for part in parts
    ]
    return made[:1] if dice.chance(0.1) else made


def shared_slice(dice, pool, generation):
    label = dice.choice([words.ZONE, "rack", "disk"])
    reach = build.nodes_with(label, *dice.some(words.NODE_LABELS[label]))
    nics = [build.device(f"nic-{index}", **_numa(dice)) for index in range(dice.randint(1, 3))]
    on = reach if dice.chance(0.75) else None
    return build.resource_slice(
        dice.name("slice"), on, nics, driver=NIC, pool=pool, generation=generation
    )


def claim(dice, name, namespace, *, for_upstream):
    if dice.chance(0.06):
        # Alone in its claim: with an alternative, the order of the search would decide.
        return build.resource_claim(name, build.request(cel.FAILING), namespace=namespace)
    names = ["main", "extra"][: dice.choice([1, 1, 1, 2])]
    requests = [_request(dice, each, for_upstream) for each in names]
    constraints = _constraints(dice, requests) if dice.chance(0.3) else []
    return build.resource_claim(name, *requests, namespace=namespace, constraints=constraints)


def _gpu(dice):
    memory = dice.choice(["16Gi", "40Gi", "40G", "81920Mi"])
    firmware = dice.choice(["1.9.0", "1.10.0", "2.0.0-rc.1", "2.0.0", "2.0.0+build"])
    return build.device(
        "gpu",
        capacity={dice.choice(["memory", f"{GPU}/memory"]): memory},
        **{dice.choice(["model", f"{GPU}/model"]): dice.choice(["a100", "h100", "t4"])},
        healthy=dice.chance(0.8),
        firmware={"version": firmware},
        **_numa(dice),
    )


def _numa(dice):
    return dice.maybe(0.9, **{NUMA: dice.choice([0, 0, 0, 1, 1, False, "0"])})


def _request(dice, name, for_upstream):
    if dice.chance(0.25):
        fallback = _wanted(dice)
        if for_upstream and "count" not in fallback:  # it mixes that up with the first alternative
            fallback |= {"allocationMode": "ExactCount", "count": 1}
        return build.first_available(name, best=_wanted(dice), fallback=fallback)
    return {"name": name, "exactly": _wanted(dice) | dice.maybe(0.1, adminAccess=True)}


def _wanted(dice):
    of_class = dice.choices([*CLASSES, "unknown"], [30, 6, 6, 2])[0]
    fitting = [*cel.FOR_ANY, *cel.FOR_GPUS] if of_class == "gpu" else cel.FOR_ANY
    expressions = dice.some(fitting, 0, dice.choice([1, 1, 2]))
    return build.wanted(
        *expressions, of_class=of_class, count=dice.choice([1, 1, 1, 1, 2, 2, 3, None])
    )


def _constraints(dice, requests):
    """It spares a request for all devices, where a mismatch is an error in some orders only."""
    counted = [
        called
        for request in requests
        for called, asked in alternatives(request).items()
        if "count" in asked
    ]
    attribute = dice.choice([NUMA, NUMA, f"{GPU}/model", f"{GPU}/firmware"])
    is_all_counted = len(counted) == sum(len(alternatives(each)) for each in requests)
    if is_all_counted and dice.chance(0.7):
        named = dice.some([each["name"] for each in requests], 0, 2)
    else:
        named = dice.some(counted)
    return [{"matchAttribute": attribute, "requests": named}] if counted else []
