"""The programs, their commands, and each argument and flag."""

import inspect
import tomllib
from enum import EnumType
from typing import get_args, get_type_hints

import typer

from release.helm import ROOT
from scheduler.cli.main import app
from scheduler.cli.words import subcommands


def commands():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    yield f"distribution {project['name']}"
    yield from (f"extra {name}" for name in project["optional-dependencies"])
    yield from (f"program {name}" for name in project["scripts"])
    yield from _of_command("berth", typer.main.get_command(app))


def _of_command(path, command):
    yield path
    for each in command.params:
        name = " ".join(each.opts) if each.param_type_name == "option" else "ARGUMENT"
        hint, declared = get_args(get_type_hints(command.callback, include_extras=True)[each.name])
        default = inspect.signature(command.callback).parameters[each.name].default
        yield f"{path} {name}: {', '.join(_traits(each, declared, default))}"
        for choices in (hint, *get_args(hint)):
            if isinstance(choices, EnumType):
                yield from (f"{path} {name} = {choice}" for choice in choices)
    for name, each in subcommands(command).items():
        if not each.hidden:
            yield from _of_command(f"{path} {name}", each)


def _traits(parameter, declared, default):
    if default is False:
        yield "switch"
        return
    yield "several values" if parameter.multiple or parameter.nargs < 0 else "one value"
    if declared.max is not None:
        yield f"{declared.min} to {declared.max}"
    if default is inspect.Parameter.empty:
        yield "required"
    elif default is not None:
        yield f"default {default}"
