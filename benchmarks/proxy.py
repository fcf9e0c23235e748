"""A TCP proxy on loopback that can fall silent, as a firewall or a failover does."""

import select
import socket
import threading
import time
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer
from typing import Self

_FORGOTTEN_SECONDS = 60  # after which a real server's keepalives would end a silent connection


class Proxy(ThreadingTCPServer):
    daemon_threads, block_on_close, request_queue_size = True, False, 128

    def __init__(self, behind: int) -> None:
        super().__init__(("127.0.0.1", 0), _Relay)
        self.behind, self.port, self.silences = behind, self.server_address[1], 0

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def silence(self) -> None:
        """The connections that are open stay so, and carry nothing more. New ones work."""
        self.silences += 1

    def in_front_of(self, url: str) -> str:
        return url.replace(f":{self.behind}", f":{self.port}")


class _Relay(BaseRequestHandler):
    server: Proxy

    def handle(self) -> None:
        silences, address = self.server.silences, ("127.0.0.1", self.server.behind)
        with suppress(OSError), socket.create_connection(address) as far:
            other = {self.request: far, far: self.request}
            for end in other:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                (source, *_), _, _ = select.select([*other], [], [])
                if silences != self.server.silences:
                    return time.sleep(_FORGOTTEN_SECONDS)
                if not (data := source.recv(2**16)):
                    break
                other[source].sendall(data)
        return None
