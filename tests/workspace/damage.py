"""Damage each stored file in many ways, use it, and print what went wrong.

python -m tests.workspace.damage WORKSPACE SEED
"""

import faulthandler
import io
import json
import os
import resource
import sys
import traceback
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq

import recsys
from recsys.core import files
from recsys.workspace import datasets, runs, tables, tunings
from recsys.workspace.listings import DATASETS

MEMORY_CAP = 1_500_000_000  # Beyond what the libraries take.
JUNK = [None, -1, 10**12, 1.5, "", "../x", [], [[]], {}, {"a": None}, True]
JUNK_NUMBERS = ["-1", "0", "33", "999999", "99999999999999", "nan", "1e400", "x", ""]


def use_dataset(dataset_id):
    dataset = datasets.open_dataset(dataset_id)
    found = [recsys.fit(dataset.log).recommend(dataset.test).item.tolist()]
    assert dataset.reading.to_toml() is not None
    for part, log in (("log", dataset.log), ("test", dataset.test)):
        found += [dataset.receipt(part).rejects, log.time.tolist(), log.type.tolist()]
        found += [log.item_ids, log.session_ids, log.item_names, log.item_counts.tolist()]
        found += [log.type_counts.tolist(), log.time_range, log.has_time, log.time_zone]
        found += [log.empty_sessions]
        found += [{name: log.column(name).to_pylist() for name in log.column_names}]
    return found


def use_run(run_id, log):
    if not (listed := [run for run in runs.list_runs() if run.id == run_id]):
        raise recsys.RecsysError("not listed")
    [run] = listed
    if run.model == "fm":
        return run.to_toml(), run.metrics, use_fm(run.file("model.npz"), log)
    if run.model == "tuning":
        return run.to_toml(), tunings.tuned_of(run)
    return run.to_toml(), run.metrics, runs.read_hits(run).found.tolist()


def use_fm(path, log):
    return recsys.load_fm(path).predict(log).probability.tolist()


def use_model(path, log):
    model = recsys.load_model(path)
    for ranker in model.reranker.rankers.values() if model.reranker else []:
        ranker.contributions(np.ones((2, ranker.n_features), np.float32))
    lists = model.recommend(log)
    lists.catalogue.labels(lists.item[lists.item >= 0])
    together = model.recommend_for_items(k=3).to_frame().neighbour.tolist()
    return lists.item.tolist(), model.recommend_one(["1002", "1008"]), together


def use_table(table_id):
    tables.list_tables()
    return tables.open_table(table_id)


def spoilt_bytes(content, random):
    yield "emptied", b""
    yield "cut short", content[: random.integers(len(content))]
    yield "deleted", None
    for end in (min(200, len(content)), len(content), len(content)):
        flipped = bytearray(content)
        flipped[random.integers(end)] ^= 1 << random.integers(8)
        yield "a flipped bit", bytes(flipped)


def spoilt_values(document, random):
    """Copies of a JSON object with a field, at any depth, lost, swapped or made junk."""
    for name in document:
        for way in ("lost", "swapped", "junk"):
            parent = spoilt = json.loads(json.dumps(document))
            key = name
            while isinstance(parent[key], dict | list) and parent[key] and random.random() < 0.6:
                parent = parent[key]
                key = pick(keys_of(parent), random)
            if way == "lost":
                del parent[key]
            elif way == "swapped":
                other = pick(keys_of(parent), random)
                parent[key], parent[other] = parent[other], parent[key]
            else:
                parent[key] = pick(JUNK, random)
            yield f"{name}/{key} {way}", spoilt


def keys_of(parent):
    return list(parent) if isinstance(parent, dict) else range(len(parent))


def pick(options, random):
    return options[random.integers(len(options))]


def spoilt_array(array, random):
    yield "another type", array.astype(np.float16 if array.dtype.kind in "iu" else np.int8)
    yield "another shape", array[None]
    if array.ndim and array.size:
        yield "shorter", array[..., :-1]
        yield "reversed", array[::-1].copy()
        limits = np.iinfo(array.dtype) if array.dtype.kind in "iu" else None
        for value in (limits.min, limits.max) if limits else (np.nan, -1e30):
            changed = array.copy()
            changed.flat[random.integers(array.size)] = value
            yield f"holds {value}", changed


def spoilt_trees(array, random):
    lines = array.tobytes().decode().split("\n")
    for at in range(28):  # The header and the first tree.
        name, _, values = lines[at].partition("=")
        for junk in random.choice(JUNK_NUMBERS, 3, replace=False):
            words = values.split(" ")
            words[random.integers(len(words))] = junk
            text = "\n".join([*lines[:at], f"{name}={' '.join(words)}", *lines[at + 1 :]])
            yield f"{name} holds '{junk}'", np.frombuffer(text.encode(), np.uint8)


def written(write):
    stream = io.BytesIO()
    write(stream)
    return stream.getvalue()


def spoilt_model(path, random):
    """With forged checksums, if it has any, so that only the content can give it away."""
    arrays = dict(np.load(path))
    header = json.loads(arrays.pop("header").tobytes())
    has_checksums = "crc" in header
    header = {key: value for key, value in header.items() if not key.endswith("crc")}

    def packed(changes, header=header):
        kept = {name: array for name, array in (arrays | changes).items() if array is not None}
        if has_checksums:
            header = header | {"arrays_crc": files._arrays_crc(kept)}
            header["crc"] = files._crc(header)
        text = np.frombuffer(json.dumps(header).encode(), np.uint8)
        return written(partial(np.savez, header=text, **kept))

    for way, spoilt in spoilt_values(header, random):
        yield way, packed({}, spoilt)
    for name in sorted(arrays):
        yield f"{name} lost", packed({name: None})
        yield f"{name} swapped", packed({name: arrays[pick(sorted(arrays), random)]})
        spoil = spoilt_trees if name.endswith("/text") else spoilt_array
        for way, array in spoil(arrays[name], random):
            yield f"{name} {way}", packed({name: array})


def spoilt_content(path, random):
    """Files that still parse."""
    if path.suffix == ".json":
        for way, spoilt in spoilt_values(json.loads(path.read_bytes()), random):
            yield way, json.dumps(spoilt).encode()
        yield "nested without end", b"[" * 100_000
    elif path.suffix == ".npy":
        for way, array in spoilt_array(np.load(path), random):
            yield way, written(partial(np.save, arr=array))
    elif path.suffix == ".parquet":
        yield "other columns", written(partial(pq.write_table, pa.table({"x": [1]})))
    elif path.suffix == ".arrow":
        for text in (pa.array(["x"]), pa.array([1] * 1000)):
            table, stream = pa.table({"text": text}), pa.BufferOutputStream()
            with pa.ipc.new_file(stream, table.schema) as writer:
                writer.write_table(table)
            yield f"{len(text)} values", stream.getvalue().to_pybytes()
    elif path.suffix == ".npz":
        yield from spoilt_model(path, random)


def forge_checksum(folder):
    """So that only the content can give the damage away."""
    listing = DATASETS.format.read(folder / "dataset.json")
    DATASETS.format.write(
        folder / "dataset.json", listing | {"checksum": datasets._checksum(folder)}
    )


def replace(path, content):
    path.unlink(missing_ok=True)  # An open dataset's files are mapped into memory.
    if content is not None:
        path.write_bytes(content)


def faults(use, right):
    """With no `right` result to compare, any result will do."""
    try:
        if (found := use()) != right and right is not None:
            yield f"a wrong result: {found!s:.100}"
    except recsys.RecsysError:
        pass
    except Exception:
        yield traceback.format_exc(-2)


def trials(path, use, right, random):
    content = path.read_bytes()
    for way, spoilt in spoilt_bytes(content, random):
        replace(path, spoilt)
        yield way, use, right
    replace(path, content)
    for way, spoilt in list(spoilt_content(path, random)):
        replace(path, spoilt)
        yield way, use, None if path.suffix == ".npz" else right
        if path.parent.name == "log":
            listing = path.parents[1] / "dataset.json"
            honest = listing.read_bytes()
            forge_checksum(listing.parent)
            yield f"{way}, forged", use, None
            listing.write_bytes(honest)
    replace(path, content)


def main(home, seed):
    os.environ["RECSYS_HOME"] = str(home)
    random, log = np.random.default_rng(seed), recsys.demo_shop(20)
    uses = {path: partial(use_model, path, log) for path in home.glob("*.npz")}
    uses |= {path: partial(use_dataset, path.name) for path in home.glob("datasets/*")}
    uses |= {path: partial(use_run, path.name, log) for path in home.glob("runs/*")}
    uses |= {path: partial(use_table, f"table:{path.name}") for path in home.glob("tables/*")}
    rights = {place: use() for place, use in uses.items()}
    cap = psutil.Process().memory_info().data + MEMORY_CAP
    resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
    for place in sorted(uses):
        for path in filter(Path.is_file, [place, *sorted(place.rglob("*"))]):
            for way, use, right in trials(path, uses[place], rights[place], random):
                print(trial := f"{path.relative_to(home)}: {way}", file=sys.stderr, flush=True)
                for fault in faults(use, right):
                    print(trial, fault)
        assert uses[place]() == rights[place]


if __name__ == "__main__":
    faulthandler.enable()
    main(Path(sys.argv[1]), int(sys.argv[2]))
