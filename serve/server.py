"""Starting and stopping the HTTP server: its token, its socket and its signals."""

import errno
import os
import re
import signal
import socket
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import uvicorn

from ..core.errors import RecgraphError
from .app import create_app
from .guard import is_loopback
from .keys import read_token
from .routes.base import Service

SHUTDOWN_GRACE_SECONDS = 10
"""The seconds that work under way is given when the server stops."""
_ORIGIN = re.compile(r"[a-z][a-z0-9+.-]*://(?:[a-z0-9._-]+|\[[0-9a-f:]+\])(?::\d+)?")


def resolve_token(host: str) -> str | None:
    """Return RECGRAPH_TOKEN, or None if it is unset.

    Raise `RecgraphError` if it is malformed, or is unset although other machines could reach
    `host`.
    """
    token = read_token()
    if not token and not is_loopback(host):
        raise RecgraphError(
            f"--host {host} would let other machines read and change every user's memory. Set RECGRAPH_TOKEN to a "
            "long random text, or leave --host out."
        )
    return token


def resolve_origins(origins: Sequence[str], token: str | None) -> list[str]:
    """Return the values of `--allow-origin` as browsers send them.

    Raise `RecgraphError` if one is no origin, or if there is no token.
    """
    if origins and not token:
        raise RecgraphError(
            "--allow-origin would let that site's visitors read and change everything. Set RECGRAPH_TOKEN, and give "
            "each visitor a user key."
        )
    return [_normalize_origin(origin, "--allow-origin") for origin in origins]


def resolve_image_origins(hosts: Sequence[str]) -> list[str]:
    """Return the values of `--allow-images` as origins. A bare host means HTTPS. Raise `RecgraphError` for others."""
    return [_normalize_origin(host if "://" in host else f"https://{host}", "--allow-images") for host in hosts]


def _normalize_origin(origin: str, flag: str) -> str:
    normalized = origin.lower().removesuffix("/")
    if not _ORIGIN.fullmatch(normalized):
        raise RecgraphError(f"{flag} is {origin!r}. Give a scheme and a host, as in https://shop.example.")
    default_port = ":443" if normalized.startswith("https:") else ":80"
    return normalized.removesuffix(default_port)


def bind_socket(host: str, port: int) -> socket.socket:
    """Return a socket that is bound but not yet listening.

    So a port that is in use is reported before the slow loading, and nobody connects during it.
    """
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.socket(family, proto=socket.IPPROTO_TCP)
    if os.name == "posix":  # elsewhere it would let two servers share a port
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    with _translate_socket_errors(listener, host, port):
        listener.bind((host.strip("[]"), port))
    return listener


class Server(uvicorn.Server):
    """Uvicorn's server on a socket from `bind_socket`, which starts to listen when this is constructed."""

    def __init__(
        self,
        service: Service,
        listener: socket.socket,
        token: str | None,
        max_body_bytes: int,
        allowed_origins: Sequence[str] = (),
    ) -> None:
        app = create_app(service, token, max_body_bytes, allowed_origins)
        config = uvicorn.Config(
            app,
            lifespan="off",
            ws="none",
            log_level="warning",
            access_log=False,  # queries hold users' names
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=75,  # longer than clients and proxies keep an idle connection, so that they close it
            timeout_graceful_shutdown=SHUTDOWN_GRACE_SECONDS + 2,
        )
        super().__init__(config)
        self._worker_pools = service.pools.values()
        self._listener = listener
        host, port = listener.getsockname()[:2]
        with _translate_socket_errors(listener, host, port):
            listener.listen(config.backlog)
        if ":" in host:
            host = f"[{host}]"
        self.url = f"http://{host}:{port}"

    def run_until_signalled(self) -> None:
        """Serve until Ctrl-C or SIGTERM, which are the normal way to stop and so no failure."""
        # After its shutdown, uvicorn raises the signal again, for the handler that it found.
        for signal_number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(signal_number, self.handle_exit)
        self.run([self._listener])
        if any(pool.running for pool in self._worker_pools):
            # A normal exit would wait for a model's call, which may take minutes.
            sys.stderr.flush()
            os._exit(0)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Refuse new and queued work, and give running work `SHUTDOWN_GRACE_SECONDS` to finish."""
        for pool in self._worker_pools:
            pool.close(SHUTDOWN_GRACE_SECONDS)
        await super().shutdown(sockets)


@contextmanager
def _translate_socket_errors(listener: socket.socket, host: str, port: int) -> Iterator[None]:
    """On an `OSError`, close the socket and raise a `RecgraphError` with a remedy."""
    try:
        yield
    except OSError as error:
        listener.close()
        if error.errno == errno.EADDRINUSE:
            raise RecgraphError(f"Port {port} is in use. Stop what uses it, or choose another with --port.") from None
        raise RecgraphError(
            f"Can't listen on {host}, port {port}: {error.strerror}. Check --host and --port."
        ) from None
