"""Start the app, or the service."""

import os
import sys
from pathlib import Path
from typing import Annotated
lazy import logging
lazy import socket

import typer
lazy from streamlit.web.cli import main as streamlit

from recsys.core.access import is_loopback
from recsys.core.errors import RecsysError
lazy from recsys.serving.server import serve
lazy from recsys.ui.server.password import LEAST_LENGTH

commands = typer.Typer()


@commands.command("app")
def open_app(
    host: Annotated[
        str, typer.Option(help="The address to listen on. Any but this machine's needs a password.")
    ] = "127.0.0.1",
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="By default 8501.")] = None,
    data: Annotated[
        Path | None,
        typer.Option(exists=True, file_okay=False, help="The folder of large files; else ./data."),
    ] = None,
) -> None:
    """Open Recsys Explorer in the browser."""
    if not is_loopback(host) or os.environ.get("RECSYS_PASSWORD"):
        os.environ["RECSYS_PASSWORD"] = _password()
    if data:
        os.environ["RECSYS_DATA"] = str(data)
    flags = ["--server.address", host, *(["--server.port", str(port)] if port else [])]
    if os.environ.get("RECSYS_PASSWORD"):
        # The password guards every request, so any name may lead here. Naming this machine
        # keeps Streamlit from asking a public service for its address.
        flags += ["--server.allowedHosts", "*", "--browser.serverAddress", _shown(host)]
    streamlit(["run", str(_script()), *flags])


@commands.command("serve")
def serve_model(
    model_file: Annotated[Path, typer.Argument(metavar="MODEL", help="What `fit` saved.")],
    host: Annotated[
        str, typer.Option(help="The address to listen on. Any but loopback needs RECSYS_TOKEN.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
) -> None:
    """Answer requests for lists over HTTP. A replaced model file is taken up while it runs."""
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("recsys").setLevel(logging.INFO)
    serve(model_file, host, port, os.environ.get("RECSYS_TOKEN", ""))


def _script() -> Path:
    package = Path(__file__).parents[1]
    installed = package / "site" / "app.py"
    return installed if installed.exists() else package.parent / "app.py"


def _shown(host: str) -> str:
    return socket.gethostname() if host in ("0.0.0.0", "::") else host


def _password() -> str:
    password = os.environ.get("RECSYS_PASSWORD", "")
    if not password and sys.stdin.isatty():
        password = typer.prompt("Choose a password", hide_input=True, confirmation_prompt=True)
    if len(password) < LEAST_LENGTH:
        raise RecsysError(
            f"Serving to others needs a password of {LEAST_LENGTH} or more characters. "
            "Set it in RECSYS_PASSWORD."
        )
    return password
