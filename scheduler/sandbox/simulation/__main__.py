"""Internal: simulates the nodes of the sandbox whose kubeconfig is the only argument."""

import asyncio
import logging
import sys
from pathlib import Path

from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.credentials import load_credentials
from scheduler.sandbox.simulation.kubelets import Kubelets


async def simulate(kubeconfig: Path) -> None:
    async with ApiClient(load_credentials(kubeconfig, None)) as client:
        await Kubelets(client).run()


if __name__ == "__main__":
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    asyncio.run(simulate(Path(sys.argv[1])))
