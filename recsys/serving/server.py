"""Listen for requests."""

import os
import re
import socket
from pathlib import Path

import uvicorn

from recsys.core.access import is_loopback
from recsys.core.errors import RecsysError
from recsys.serving.model_file import ModelFile, log
from recsys.serving.routes import service

_LEAST_TOKEN_LENGTH = 16
_SECONDS_TO_FINISH = 5


def serve(path: Path, host: str, port: int, token: str) -> None:
    """Answer from a saved model until the process is told to stop."""
    if (token or not is_loopback(host)) and not _is_fit(token):
        raise RecsysError(
            f"Serving to others needs a token of {_LEAST_TOKEN_LENGTH} or more ASCII characters, "
            "without spaces. Set it in RECSYS_TOKEN."
        )
    file = ModelFile(path)
    config = uvicorn.Config(
        service(file, token),
        http="zttp",  # h11 takes a third of the time, and httptools has no limit on headers.
        ws="none",
        lifespan="off",
        log_level="warning",
        access_log=False,  # Addresses hold customers' ids.
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )
    with _listening(host, port) as listener, file.followed():
        shown = f"[{host}]" if ":" in host else host
        log.info("Serving %s at http://%s:%d", path.name, shown, listener.getsockname()[1])
        uvicorn.Server(config).run([listener])


def _is_fit(token: str) -> bool:
    """Long enough not to be guessed, and of characters that a header can carry."""
    return len(token) >= _LEAST_TOKEN_LENGTH and bool(re.fullmatch(r"[!-~]+", token))


def _listening(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        number = error.errno or 0
        reason = os.strerror(number) if number > 0 else "there is no such address"
        raise RecsysError(f"Cannot listen on {host}, port {port}: {reason}.") from None
    # Connections inherit this. Without it, an answer's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
