"""The custom resources and the chart's values, from their JSON schemas."""

import json

import yaml

from release.helm import CHART, ROOT

_LIMITS = ("minimum", "maximum", "maxLength", "maxItems", "maxProperties")


def definitions():
    """Berth's own, by kind. PodGroup is coscheduling's."""
    every = (yaml.safe_load(path.read_text()) for path in (ROOT / "manifests/crds").iterdir())
    return {d["spec"]["names"]["kind"]: d for d in every if d["spec"]["group"] == "berth.dev"}


def resources():
    for kind, definition in definitions().items():
        for version in definition["spec"]["versions"]:
            name = f"{kind} {version['name']}"
            state = "served" if version["served"] else "not served"
            scope = definition["spec"]["scope"]
            yield f"{name} is {definition['metadata']['name']}: {scope}, {state}"
            for column in version["additionalPrinterColumns"]:
                yield f"{name} column {column['name']}: {column['jsonPath']}"
            yield from (f"{name} {line}" for line in facts(version["schema"]["openAPIV3Schema"]))


def chart_values():
    """`config` and `prometheus` hold the files of the configuration's listing."""
    schema = json.loads((CHART / "values.schema.json").read_text())
    properties = schema["properties"]
    properties["config"] = {"type": "object"}
    own = {name: properties["prometheus"]["properties"][name] for name in ("url", "secret")}
    properties["prometheus"]["properties"] = own
    defaults = yaml.safe_load((CHART / "values.yaml").read_text())
    yield from facts(schema, defaults=defaults, shared=schema["definitions"])


def facts(schema, path="", defaults=None, shared=None):
    """The lines for what is within `schema`."""
    for name, inner in schema.get("properties", {}).items():
        default = (defaults or {}).get(name)
        is_required = name in schema.get("required", ())
        yield from _of_field(f"{path}.{name}".lstrip("."), inner, default, is_required, shared)
    if "items" in schema:
        yield from _of_field(f"{path}[]", schema["items"], None, False, shared)


def _of_field(path, schema, default, is_required, shared):
    if "$ref" in schema:
        schema = shared[schema["$ref"].rpartition("/")[2]]
    kinds = [each["type"] for each in schema.get("anyOf", ())] or schema.get("type", "choice")
    traits = [kinds if isinstance(kinds, str) else " or ".join(kinds)]
    traits += (f"{limit} {schema[limit]}" for limit in _LIMITS if limit in schema)
    value = schema.get("default", default)
    if isinstance(value, str | int | float) and value != "":
        traits.append(f"default {json.dumps(value)}")
    elif is_required and default is None:
        traits.append("required")
    yield f"{path}: {', '.join(traits)}"
    yield from (f"{path} = {choice}" for choice in schema.get("enum", ()) if choice is not None)
    yield from facts(schema, path, default if "properties" in schema else None, shared)
