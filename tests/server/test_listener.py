import asyncio
import socket

from scheduler.server.exposure import resolve_monitoring
from scheduler.server.listener import Listener
from scheduler.server.routes import Routes


async def test_every_address_means_both_families():
    async with Listener(resolve_monitoring(":0", None, None), Routes({}).handle) as listener:
        for host in ["127.0.0.1", *["::1"] * socket.has_dualstack_ipv6()]:
            reader, writer = await asyncio.open_connection(host, listener._socket.getsockname()[1])
            writer.write(b"GET / HTTP/1.0\r\n\r\n")
            assert b" 404 " in await reader.readline()
            writer.close()
