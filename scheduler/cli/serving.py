"""The start that `berth run` and `berth extender` share."""

import gc
import logging
import os
import signal
from pathlib import Path
from typing import TYPE_CHECKING

from scheduler.cli.logs import LogFormat, start_logging

if TYPE_CHECKING:
    from scheduler.adapters.kube.credentials import Credentials
    from scheduler.config.load import Config

# The state is large and has few cycles, so the default of 700 would spend time finding none.
_ALLOCATIONS_PER_COLLECTION = 50_000


def prepare_process(log_format: LogFormat) -> None:
    """Call it before anything imports NumPy."""
    # NumPy starts a thread per core for linear algebra, which nothing here uses.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    start_logging(log_format)
    # As a container's PID 1 it would ignore SIGTERM until its loop has a handler.
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))


def connect(config: "Config", kubeconfig: Path | None, context: str | None) -> "Credentials":
    """Call it last, once all code is imported."""
    from scheduler.adapters.kube.credentials import load_credentials

    for notice in config.notices:
        logging.info("%s", notice)
    if kubeconfig is None and config.kubeconfig:
        kubeconfig = Path(config.kubeconfig)
    credentials = load_credentials(kubeconfig, context)
    gc.freeze()
    return credentials
