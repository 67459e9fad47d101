"""A command line as kubectl's users type it, put as the parser wants it."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from scheduler.model.errors import BerthError

_IN_THE_KUBECONFIG = {
    *("--as", "--as-group", "--as-uid", "--as-user-extra", "--user", "--token"),
    *("--client-certificate", "--client-key", "--cluster", "--server", "-s"),
    *("--certificate-authority", "--insecure-skip-tls-verify", "--tls-server-name"),
}


class UsageError(BerthError):
    pass


class Line(NamedTuple):
    command: Any
    path: list[str]  # such as ["config", "check"]
    arguments: list[str]
    awaited: Any  # the last word, if it is an option whose value is yet to come


def read_line(root: Any, words: Sequence[str]) -> Line:
    """Flags may come before their command, and a short one may have = before its value."""
    line, is_resolving, rest = Line(root, [], [], None), True, iter(words)
    for word in rest:
        if word == "--":
            line.arguments.extend((word, *rest))
        elif word.startswith("-") and word != "-":
            name, equals, value = word.partition("=")
            option = option_of(line.command, name)
            if option is None or option.is_flag:
                line.arguments.append(word)
            elif equals:
                line.arguments.extend((name, value))
            elif (following := next(rest, None)) is None:
                return line._replace(arguments=[*line.arguments, word], awaited=option)
            else:
                line.arguments.extend((word, following))
        elif is_resolving and word in subcommands(line.command):
            line = line._replace(command=line.command.commands[word], path=[*line.path, word])
        else:
            line.arguments.append(word)
            is_resolving = False
    return line


def refuse_kubectls_flags(line: Line) -> None:
    """Ignoring one would ask another cluster, or ask as someone else."""
    for word in line.arguments:
        if word == "--":
            return
        name = word.partition("=")[0]
        if name in _IN_THE_KUBECONFIG and option_of(line.command, name) is None:
            raise UsageError(
                f"kubectl's {name} is not supported; set it in a kubeconfig, and choose that "
                "with --kubeconfig or --context"
            )


def subcommands(command: Any) -> dict[str, Any]:
    return getattr(command, "commands", {})


def option_of(command: Any, name: str) -> Any:
    """For a group, that of any of its commands."""
    return next((option for option in _options(command) if name in option.opts), None)


def _options(command: Any) -> Iterator[Any]:
    yield from (each for each in command.params if each.param_type_name == "option")
    for subcommand in subcommands(command).values():
        yield from _options(subcommand)
