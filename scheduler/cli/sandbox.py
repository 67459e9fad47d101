"""`berth sandbox up` and `berth sandbox down`."""

import shlex
import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(help="A local control plane with simulated nodes.", no_args_is_help=True)

# kubectl fails on a path below a device, where it would skip a missing file and use its default.
_NO_SANDBOX = "/dev/null/the-sandbox-did-not-start"

Directory = Annotated[
    Path | None,
    typer.Option(
        help="Where the sandbox keeps its kubeconfig and logs.",
        show_default="~/.local/state/berth/sandbox",
    ),
]
Nodes = Annotated[
    int | None, typer.Option(min=0, max=5000, help="How many simulated nodes.", show_default="6")
]
Members = Annotated[
    int | None,
    typer.Option(
        min=0,
        max=8,
        help="Also start this many member clusters, for `berth federate`.",
        show_default="0",
    ),
]


@app.command()
def up(nodes: Nodes = None, members: Members = None, directory: Directory = None) -> None:
    """Start the sandbox in the background, and print how to use it."""
    try:
        _start(nodes, members, directory)
    except BaseException:
        if not sys.stdout.isatty():  # or the commands after an eval would reach a real cluster
            print(f"export KUBECONFIG={_NO_SANDBOX}; false", flush=True)
        raise


def _start(nodes: int | None, members: int | None, directory: Path | None) -> None:
    from scheduler.sandbox import background
    from scheduler.sandbox.binaries import find_binary
    from scheduler.sandbox.federation import NAMESPACE, member_names
    from scheduler.sandbox.signals import unwind_on_signals

    unwind_on_signals()
    sandbox = background.sandbox_directory(directory)
    kubectl = find_binary("kubectl")
    unlisted = [
        find_binary(name) for name in ("kubectl", "kube-scheduler") if not shutil.which(name)
    ]
    background.start(sandbox, nodes, members, _tell)

    # Standard output holds only shell code, for eval "$(berth sandbox up)".
    _tell("\nTo use it in this shell:")
    print(f"  export KUBECONFIG={_quote(sandbox.kubeconfig)}", flush=True)
    for folder in dict.fromkeys(each.parent for each in unlisted):
        print(f'  export PATH="$PATH":{_quote(folder)}', flush=True)
    where = "" if directory is None else f" --directory {_quote(sandbox.path)}"
    _tell(f"\nkubectl is {_quote(kubectl)}\n")
    if names := member_names(sandbox.size()[1]):
        _tell(
            f"Its contexts are hub, which is the current one, and {', '.join(names)}.\n"
            "Each member runs a scheduler. To send them the hub's federated Jobs:\n"
            f"  berth federate -n {NAMESPACE}"
        )
    else:
        _tell(
            "No scheduler runs yet. To place pods, whether they name berth or no scheduler:\n"
            f"  berth run --config {_quote(sandbox.scheduler_config)}"
        )
    _tell(f"\nTo stop the sandbox and discard everything in it:\n  berth sandbox down{where}")


@app.command()
def down(directory: Directory = None) -> None:
    """Stop the sandbox and discard everything in it."""
    from scheduler.sandbox import background

    sandbox = background.sandbox_directory(directory)
    if background.stop(sandbox, _tell):
        _tell("The sandbox is stopped and removed. If KUBECONFIG names it: unset KUBECONFIG")
    else:
        _tell(f"No sandbox is running in {_quote(sandbox.path)}")


def _tell(message: str) -> None:
    print(message, file=sys.stderr)


def _quote(path: Path) -> str:
    return shlex.quote(str(path))
