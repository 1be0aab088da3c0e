"""Start the real service on a free loopback port, and ask it. The benchmarks use this too."""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from types import SimpleNamespace


class Service:
    def __init__(self, process, port, log):
        self.process, self.port, self.log = process, port, log
        self.url = f"http://127.0.0.1:{port}"

    def connect(self):
        return closing(HTTPConnection("127.0.0.1", self.port, timeout=120))

    def ask(self, path, body=None, method=None, **headers):
        """A GET, or with a body a POST. A dict is sent as JSON."""
        sent = json.dumps(body) if isinstance(body, dict) else body
        with self.connect() as connection:
            connection.request(method or ("GET" if body is None else "POST"), path, sent, headers)
            answer = connection.getresponse()
            return SimpleNamespace(
                status=answer.status, headers=answer.headers, json=json.load(answer)
            )


@contextmanager
def running(model, token=""):
    log = model.with_suffix(".log")
    command = sys.executable, "-m", "recsys.cli", "serve", model, "--port", "0"
    with log.open("w") as output:
        environment = os.environ | {"RECSYS_TOKEN": token}
        process = subprocess.Popen(command, env=environment, stdout=output, stderr=output)
    try:
        while not (found := re.search(r"http://127\.0\.0\.1:(\d+)\n", log.read_text())):
            assert process.poll() is None, log.read_text()
            time.sleep(0.05)
        yield Service(process, int(found[1]), log)
    finally:
        process.kill()
        process.wait()
