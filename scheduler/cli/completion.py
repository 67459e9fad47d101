"""`berth completion`, and the answers to a shell, in the form that kubectl asks of plugins."""

import os
import re
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import Annotated, Any, get_type_hints

import typer

from scheduler.cli.words import Line, read_line, subcommands

REQUEST = "__complete"

_FILES, _NO_FILES = ":0", ":4"  # the last line
_HARMLESS = re.compile(r"[\w@%+=:,./-]+")  # the names come from a cluster, and go on a command line


class Shell(StrEnum):
    BASH = "bash"
    ZSH = "zsh"
    FISH = "fish"


_SCRIPTS = {
    Shell.BASH: r"""
_berth() {
    local typed=${COMP_LINE:0:COMP_POINT} words line done
    read -ra words <<<"$typed"
    [[ $typed == *[[:space:]] ]] && words+=("")
    # Bash replaces only what follows the word's last = or :.
    done=${words[${#words[@]}-1]#-*=}
    done=${done%"$2"}
    COMPREPLY=()
    while IFS= read -r line; do
        line=${line%%$'\t'*}
        case $line in
            :0) ;;
            :*) compopt +o default 2>/dev/null ;;
            *) COMPREPLY+=("${line#"$done"}") ;;
        esac
    done < <(berth __complete "${words[@]:1}")
}
complete -o default -F _berth berth
""",
    Shell.ZSH: r"""
#compdef berth
_berth() {
    local -a lines offers
    lines=("${(@f)$(berth __complete "${(@Q)words[2,CURRENT]}")}")
    offers=("${(@)${(@)lines[1,-2]//:/\\:}/$'\t'/:}")
    compset -P '-*='
    _describe berth offers || { [[ $lines[-1] == :0 ]] && _files }
}
if [[ $funcstack[1] == _berth ]]; then _berth "$@"; else compdef _berth berth; fi
""",
    Shell.FISH: r"""
function __berth_complete
    set -l current (commandline -ct)
    set -l lines (berth __complete (commandline -opc)[2..] "$current")
    set -l flag (string match -r -- '^-[^=]*=' "$current")
    printf '%s\n' "$flag"$lines[1..-2]
    if test "$lines" = :0
        printf '%s\n' "$flag"(__fish_complete_path (string replace -r -- '^-[^=]*=' '' "$current"))
    end
end
complete -c berth -f -a '(__berth_complete)'
""",
}


def completion(shell: Annotated[Shell, typer.Argument(help="bash, zsh or fish.")]) -> None:
    """Print the shell's completion for berth. kubectl's own covers kubectl berth."""
    print(_SCRIPTS[shell].strip())


def answer(root: Any, words: Sequence[str]) -> None:
    """The last word is the one being typed."""
    # A credential plugin must neither prompt nor print in the middle of a command line.
    with open(os.devnull, "r+b") as nothing:  # noqa: PTH123
        os.dup2(nothing.fileno(), 0)
        os.dup2(nothing.fileno(), 2)
    print(*offers(root, words), sep="\n")


def offers(root: Any, words: Sequence[str]) -> list[str]:
    *before, typed = words or [""]
    if typed.startswith("-") and "=" in typed:
        flag, _, typed = typed.partition("=")
        before.append(flag)
    line = read_line(root, before)
    found = _candidates(line, typed)
    if found is None:
        return [_FILES]
    return [
        f"{name}\t{' '.join(about.split())}".rstrip()
        for name, about in found
        if name.startswith(typed) and _HARMLESS.fullmatch(name)
    ] + [_NO_FILES]


def _candidates(line: Line, typed: str) -> Iterable[tuple[str, str]] | None:
    """Each with a description. None asks for file names."""
    command = line.command
    if line.awaited is None and typed.startswith("-"):
        shown = [each for each in command.params if each.param_type_name == "option"]
        return [
            *((name, o.help or "") for o in shown if not o.hidden for name in o.opts),
            ("--help", "Show the help."),
        ]
    if line.awaited is None and subcommands(command):
        return [
            (name, each.get_short_help_str(80))
            for name, each in subcommands(command).items()
            if not each.hidden
        ]
    parameter = line.awaited
    if subcommands(command):  # the flag comes before its command, so any that has it will do
        command = next((c for c in subcommands(command).values() if parameter in c.params), command)
    given = line.arguments[:-1] if parameter else line.arguments
    ctx = command.make_context("berth", given, resilient_parsing=True)
    if parameter is None:
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        parameter = next((a for a in arguments if a.nargs < 0 or not ctx.params.get(a.name)), None)
    return _values(parameter, ctx, typed) if parameter else []


def _values(parameter: Any, ctx: Any, typed: str) -> list[tuple[str, str]] | None:
    if parameter.opts[0] in ("--context", "--namespace", "--node"):
        from scheduler.cli import names

        look_up = {"--context": names.contexts, "--namespace": names.namespaces}
        return [(name, "") for name in look_up.get(parameter.opts[0], names.nodes)(ctx)]
    found = [item for item in parameter.shell_complete(ctx, typed) if item.type == "plain"]
    if not found and _takes_a_file(parameter, ctx):
        return None
    return [(item.value, item.help or "") for item in found]


def _takes_a_file(parameter: Any, ctx: Any) -> bool:
    hint = get_type_hints(ctx.command.callback).get(parameter.name)
    return "FILE" in (parameter.metavar or "") or "Path" in repr(hint)
