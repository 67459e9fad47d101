"""Labels, and the selectors, affinity terms and spread constraints that read them."""

from tests.generate import vocabulary as words
from tests.reference.matching import PREFERRED, REQUIRED


def labels(dice, choices, each=0.85):
    return {key: dice.choice(values) for key, values in choices.items() if dice.chance(each)}


def requirement(dice, choices):
    key = dice.choice(list(choices))
    operator = dice.choice(["In", "In", "In", "NotIn", "NotIn", "Exists", "DoesNotExist"])
    values = {"values": dice.some(choices[key])} if operator.endswith("In") else {}
    return {"key": key, "operator": operator, **values}


def label_selector(dice, choices=words.POD_LABELS):
    if dice.chance(0.06):
        return {}
    key = dice.choice(list(choices))
    exact = dice.maybe(0.6, matchLabels={key: dice.choice(choices[key])})
    if exact and dice.chance(0.85):
        return exact
    return exact | {"matchExpressions": dice.several(lambda d: requirement(d, choices))}


def node_term(dice, node_names):
    if dice.chance(0.03):
        return {}
    fields = dice.maybe(0.15, matchFields=[_name_field(dice, node_names)])
    if fields and dice.chance(0.5):
        return fields
    return fields | {"matchExpressions": dice.several(_node_requirement)}


def node_affinity(dice, node_names, required=0.5):
    affinity = {}
    if dice.chance(required):
        make = _term_naming_nodes if dice.chance(0.15) else node_term
        affinity[REQUIRED] = {
            "nodeSelectorTerms": dice.several(lambda d: make(d, node_names), 1, 3)
        }
    if not affinity or dice.chance(0.5):
        affinity[PREFERRED] = dice.several(
            lambda d: {"weight": d.randint(1, 100), "preference": node_term(d, node_names)}, 1, 3
        )
    return affinity


def pod_term(dice):
    term = {"topologyKey": dice.choice([words.HOSTNAME, *words.TOPOLOGY_KEYS])}
    if dice.chance(0.96):
        term["labelSelector"] = label_selector(dice)
        if dice.chance(0.2):
            term[dice.choice(["matchLabelKeys", "mismatchLabelKeys"])] = [words.REVISION]
    term |= dice.maybe(0.2, namespaces=dice.some(words.NAMESPACES))
    return term | dice.maybe(0.25, namespaceSelector=label_selector(dice, words.NAMESPACE_LABELS))


def pod_affinity(dice, required):
    affinity = {REQUIRED: dice.several(pod_term)} if dice.chance(required) else {}
    if not affinity or dice.chance(0.3):
        affinity[PREFERRED] = dice.several(
            lambda d: {"weight": d.randint(1, 100), "podAffinityTerm": pod_term(d)}
        )
    return affinity


def spread_constraints(dice, *, with_selectors=True):
    actions = ("DoNotSchedule", "ScheduleAnyway")
    pairs = [(key, action) for key in words.TOPOLOGY_KEYS for action in actions]
    constraints = []
    for key, action in dice.some(pairs, 1, 3):
        constraint = {
            "topologyKey": key,
            "whenUnsatisfiable": action,
            "maxSkew": dice.choice([1, 1, 1, 2, 4]),
            **dice.maybe(0.3, nodeAffinityPolicy=dice.choice(["Honor", "Ignore"])),
            **dice.maybe(0.3, nodeTaintsPolicy=dice.choice(["Honor", "Ignore"])),
        }
        if action == "DoNotSchedule":
            constraint |= dice.maybe(0.3, minDomains=dice.randint(1, 5))
        if with_selectors and dice.chance(0.96):
            constraint["labelSelector"] = label_selector(dice)
            constraint |= dice.maybe(0.2, matchLabelKeys=[words.REVISION])
        constraints.append(constraint)
    return constraints


def _node_requirement(dice):
    if dice.chance(0.2):
        bound = dice.choice(["1", "3", "7", "10"])
        return {"key": "generation", "operator": dice.choice(["Gt", "Lt"]), "values": [bound]}
    return requirement(dice, words.NODE_LABELS)


def _name_field(dice, node_names, operators=("In", "NotIn")):
    name = dice.choice([*node_names, "no-such-node"])
    return {"key": "metadata.name", "operator": dice.choice(operators), "values": [name]}


def _term_naming_nodes(dice, node_names):
    """As a DaemonSet writes them, and now and then with two names that conflict."""
    count = 2 if dice.chance(0.2) else 1
    return {"matchFields": [_name_field(dice, node_names, ["In"]) for _ in range(count)]}
