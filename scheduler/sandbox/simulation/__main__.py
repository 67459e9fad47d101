"""Internal: simulates a sandbox's nodes, and serves their metrics on the given port."""

import asyncio
import logging
import socket
import sys
from pathlib import Path

from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.credentials import load_credentials
from scheduler.sandbox.certificates import KeyPair
from scheduler.sandbox.metrics_server import listening
from scheduler.sandbox.simulation.kubelets import Kubelets
from scheduler.sandbox.simulation.meters import meters_of


async def simulate(port: int, kubeconfig: Path, authority: Path, pair: KeyPair) -> None:
    async with ApiClient(load_credentials(kubeconfig, None)) as client:
        kubelets = Kubelets(client)
        meters = meters_of(kubelets.nodes, kubelets.lifecycles)
        with socket.create_server(("127.0.0.1", port)) as listener:
            async with listening(meters, listener, pair, authority):
                await kubelets.run()


if __name__ == "__main__":
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    kubeconfig, authority, *pair = map(Path, sys.argv[2:])
    asyncio.run(simulate(int(sys.argv[1]), kubeconfig, authority, KeyPair(*pair)))
