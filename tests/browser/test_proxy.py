"""The password behind a real TLS proxy, with everything on 127.0.0.1."""

import os
import socket
import subprocess
import time
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.driving import ROOT, Server, download, go_to, new_page, open_view, serving, upload
from tests.programs import program

PASSWORD = "correct horse"
CADDYFILE = """{{
    admin off
    auto_https off
    skip_install_trust
    default_sni 127.0.0.1
}}
https://127.0.0.1:{port} {{
    bind 127.0.0.1
    tls cert.pem key.pem
    reverse_proxy {app}
}}
"""
CERTIFICATE = """req -x509 -newkey rsa:2048 -nodes -days 1 -keyout key.pem -out cert.pem
-subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1"""


@contextmanager
def proxying(caddy, server, folder):
    """Caddy in front of the app, with a certificate of our own making."""
    openssl = program("openssl", "openssl")
    subprocess.run([openssl, *CERTIFICATE.split()], cwd=folder, check=True, capture_output=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (folder / "Caddyfile").write_text(CADDYFILE.format(port=port, app=server.url))
    homes = dict.fromkeys(("HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME"), str(folder))
    with (log := folder / "caddy.log").open("w") as output:
        process = subprocess.Popen(
            [caddy, "run"], cwd=folder, env=os.environ | homes, stderr=output
        )
    try:
        while "serving initial configuration" not in log.read_text():
            assert process.poll() is None, log.read_text()
            time.sleep(0.02)
        proxy = Server(process, port, folder)
        proxy.url = f"https://127.0.0.1:{port}"
        yield proxy
    finally:
        process.kill()
        process.wait()


def sign_in(page, password):
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Open").click()


@pytest.fixture
def tab(browser):
    page = new_page(browser, ignore_https_errors=True)
    yield page
    page.context.close()


def test_the_password_guards_the_whole_job_and_is_asked_again_after_a_restart(tab, tmp_path):
    caddy, home = program("caddy", "caddy"), tmp_path / "home"
    with serving(home, RECSYS_PASSWORD=PASSWORD) as app, proxying(caddy, app, tmp_path) as proxy:
        tab.goto(f"{proxy.url}/data")
        sign_in(tab, "a wrong guess")
        expect(tab.get_by_text("That is not the password.")).to_be_visible()
        sign_in(tab, PASSWORD)
        upload(tab, proxy, ROOT / "data" / "synthetic_otto_train.csv")
        [ticket] = [each for each in tab.context.cookies() if each["name"] == "recsys_pass"]
        assert (ticket["secure"], ticket["httpOnly"]) == (True, True)
        go_to(tab, "Take it away")
        open_view(tab, "Lists", "Kaggle submission")
        submission = download(tab, tab.get_by_role("button", name="Download submission"))
        assert submission.startswith(b"session_type,labels\n")
        assert "Traceback" not in (home / "server.log").read_text()

        address = tab.url
        app.process.kill()
        app.process.wait()
        settings = {"RECSYS_PASSWORD": PASSWORD, "STREAMLIT_SERVER_HEADLESS": "true"}
        settings["RECSYS_HOME"] = str(home)
        app.process = subprocess.Popen(app.process.args, cwd=home, env=os.environ | settings)
        try:
            sign_in(tab, PASSWORD)
            expect(tab.get_by_role("heading", level=1)).to_have_text("Take it away")
            assert tab.url == address
        finally:
            app.process.kill()
            app.process.wait()
