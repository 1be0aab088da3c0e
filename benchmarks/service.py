"""`recsys serve` under load from wrk, which shares its cores, on a model of 400,000 items."""

import json
import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

import recsys
from benchmarks.logs import cut_short
from benchmarks.measuring import Skipped, process
from tests.otto_shaped import otto_shaped
from tests.serving.running import running

# Each request is another session, so that no cache of the processor's holds the answer.
SCRIPT = """
local requests, at = {}, 0
function init(args)
    for body in io.lines(args[1]) do
        requests[#requests + 1] = wrk.format("POST", nil, nil, body)
    end
end
function request()
    at = at % #requests + 1
    return requests[at]
end
function done(summary, latency)
    local e = summary.errors
    local failed = e.connect + e.read + e.write + e.status + e.timeout
    print("result", summary.requests, summary.duration, latency:percentile(50),
        latency:percentile(90), latency:percentile(99), failed)
end
"""


def run(seed, events=17_000_000, items=400_000, seconds=20):
    if not shutil.which("wrk"):
        raise Skipped("wrk is not on PATH")
    with TemporaryDirectory() as name:
        model, bodies, script = (Path(name, each) for each in ("model.npz", "bodies", "load.lua"))
        expected = prepare(otto_shaped(events, items, seed), seed, model, bodies)
        script.write_text(SCRIPT)
        with running(model) as service:
            for body, listed in expected:
                answer = service.ask("/recommend", body).json
                assert [each["item"] for each in answer["items"]] == listed
            for connections in (1, 4, 8):
                yield load(service, connections, seconds, script, bodies)


def prepare(log, seed, model_file, bodies_file):
    """Save a model and 50,000 requests. Return a few of those, with their lists in bulk."""
    model = recsys.fit(log)
    model.save(model_file)
    sessions = cut_short(log.session_range(0, min(log.n_sessions, 50_000)), seed)
    ids = np.split(np.array(log.catalogue.id_list)[sessions.item], sessions.offsets[1:-1])
    kinds = np.split(np.array(["click", "cart", "order"])[sessions.type], sessions.offsets[1:-1])
    bodies = [
        {"items": items[-500:].tolist(), "types": types[-500:].tolist()}
        for items, types in zip(ids, kinds, strict=True)
    ]
    bodies_file.write_text("\n".join(map(json.dumps, bodies)))
    lists = model.recommend(sessions.session_range(0, 20)).to_dict().values()
    return list(zip(bodies, lists, strict=False))


def load(service, connections, seconds, script, bodies):
    server = psutil.Process(service.process.pid)
    before = sum(server.cpu_times()[:2])
    options = "-t1", f"-c{connections}", f"-d{seconds}s", "-s", script
    printed = process("wrk", *options, f"{service.url}/recommend", "--", bodies)[2]
    count, took, *latencies, failed = map(float, re.search("result(.*)", printed)[1].split())
    rate, (median, p90, p99) = count / took * 1e6, np.divide(latencies, 1000)
    assert not failed
    is_met = rate >= 2000 and p90 < 5
    return {
        "Connections": connections,
        "Requests a second": f"{rate:,.0f}",
        "Median": f"{median:.2f} ms",
        "90%": f"{p90:.2f} ms",
        "99%": f"{p99:.2f} ms",
        "CPU time a request": f"{(sum(server.cpu_times()[:2]) - before) / count * 1000:.2f} ms",
        "2,000 with 90% under 5 ms": "met" if is_met else "**missed**",
    }
