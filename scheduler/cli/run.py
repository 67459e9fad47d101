"""`berth run`."""

import gc
import logging
import os
from pathlib import Path
from typing import Annotated

import typer

from scheduler.cli.config import read_config

# The state is large and has few cycles, so the default of 700 would spend time finding none.
_ALLOCATIONS_PER_COLLECTION = 50_000


def run(
    config: Annotated[
        Path | None,
        typer.Option(help="A KubeSchedulerConfiguration. Without one, serves the name berth."),
    ] = None,
    kubeconfig: Annotated[
        Path | None,
        typer.Option(
            help="Otherwise the configuration's, KUBECONFIG, in-cluster or ~/.kube/config."
        ),
    ] = None,
    context: Annotated[str | None, typer.Option(help="The kubeconfig context to use.")] = None,
) -> None:
    """Schedule the pods that name Berth as their scheduler, until stopped."""
    # NumPy starts a thread per core for linear algebra, which nothing here uses.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    loaded = read_config(config)
    for notice in loaded.notices:
        logging.info("%s", notice)

    import uvloop

    from scheduler.adapters.kube.credentials import load_credentials
    from scheduler.live.service import serve

    if kubeconfig is None and loaded.kubeconfig:
        kubeconfig = Path(loaded.kubeconfig)
    credentials = load_credentials(kubeconfig, context)
    gc.freeze()
    uvloop.run(serve(loaded, credentials))
