"""The factorization machine beside xLearn, and its encoder beside scikit-learn's.

xLearn is not a dependency. It builds from PyPI with cmake:

    CMAKE_POLICY_VERSION_MINIMUM=3.5 pip install xlearn
"""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.preprocessing import OneHotEncoder

from recsys.arrays import Array, offsets_of
from recsys.compiled import in_threads
from recsys.events.tables import read_table
from recsys.fm import metrics
from recsys.fm.api import train
from recsys.fm.columns import Column
from recsys.fm.encoder import Encoder
from recsys.fm.kinds import fit_field
from recsys.fm.rows import Rows
from recsys.fm.settings import Features, FmSettings, Task, Training
from recsys.fm.training import fit
from recsys.progress import Step, silent

N_ROWS, N_HELD_OUT, EPOCHS = 2_000_000, 200_000, 4
FIELD_SIZES = [200_000, 50_000, 50, 200, 4, 12, 31, 24, 7, 20, 200, 3, 70, 6]
"""The tutorial's fields: user, item, country, region, platform, the time, categories and so on."""

_XLEARN = """
import json, sys, xlearn
options, model = json.loads(sys.argv[1]), xlearn.create_fm()
model.setTrain("train.txt")
if not options.pop("normalise"):
    model.disableNorm()
if options.pop("watch"):
    model.setValidate("test.txt")
model.fit({"task": "binary", **options}, "model")
model.setTest("test.txt")
model.predict("model", "scores.txt")
"""


def run(seed: int) -> list[dict[str, Any]]:
    """Seconds per shuffled epoch, and seconds to encode, on synthetic rows."""
    codes, labels = _synthetic(seed)
    offsets = offsets_of(np.array(FIELD_SIZES))
    everything = Rows(codes + offsets[:-1], int(offsets[-1]), labels)
    rows, held_out = everything.take(np.s_[:N_ROWS]), everything.take(np.s_[N_ROWS:])
    with TemporaryDirectory() as name:
        _write_libsvm(Path(name), rows, held_out)
        cases = [(16, "sgd"), (10, "sgd"), (32, "sgd"), (16, "adagrad")]
        epochs = [_compare_epochs(Path(name), rows, held_out, *case) for case in cases]
    return [*epochs, *_compare_encoding(codes[:N_ROWS])]


def accuracy(shared: Path) -> list[dict[str, Any]]:
    """Default settings on held-out rows of real data."""
    return [_shoppers(shared), _baskets(shared)]


def _synthetic(seed: int) -> tuple[Array, Array]:
    """Long-tailed values, and labels from a planted factorization machine."""
    random, size = np.random.default_rng(seed), N_ROWS + N_HELD_OUT
    codes = np.empty((size, len(FIELD_SIZES)), np.int32)
    scores, sums = np.full(size, -2.0), np.zeros((size, 4))
    for field, n_values in enumerate(FIELD_SIZES):
        codes[:, field] = random.permutation(n_values)[
            (n_values * random.random(size) ** 2).astype(int)
        ]
        factors = random.normal(0, 0.2, (n_values, 4))[codes[:, field]]
        scores += random.normal(0, 0.25, n_values)[codes[:, field]] + (factors * sums).sum(axis=1)
        sums += factors
    return codes, random.random(size) < metrics.probability(scores)


def _compare_epochs(
    folder: Path, rows: Rows, held_out: Rows, factors: int, optimiser: Any
) -> dict[str, Any]:
    """Ours includes the shuffle and live figures. xLearn's is by its own clock, after reading."""
    rate, ends = {"sgd": 0.005, "adagrad": 0.03}[optimiser], {}
    training = Training(
        epochs=EPOCHS,
        factors=factors,
        optimiser=optimiser,
        learning_rate=rate,
        factor_penalty=0.001,
    )

    def note_time(step: Step) -> None:
        ends[step.done] = time.perf_counter()

    scores = fit(rows, None, training, note_time).parameters.score(held_out)
    loss = metrics.log_loss(held_out.labels, scores)
    ours = np.median(np.diff([ends[epoch] for epoch in range(1, EPOCHS + 1)]))
    options = {"k": factors, "opt": optimiser, "lr": rate, "lambda": 0.002, "epoch": EPOCHS}
    runs = {n: _xlearn(folder, **options, nthread=n, normalise=False, watch=False) for n in (1, 2)}
    threads = min(runs, key=lambda n: runs[n][0])
    peer, peer_loss = runs[threads][0], metrics.log_loss(held_out.labels, runs[threads][1])
    assert loss <= 1.005 * peer_loss, f"hold-out log loss {loss:.4f}, xLearn's {peer_loss:.4f}"
    return {
        "work": f"FM epoch, 2M rows × 14 fields, {factors} factors, {optimiser}",
        "peer": f"xLearn, {threads} thread{'s' * (threads > 1)}",
        "ours_s": float(ours),
        "peer_s": peer,
        "note": f"hold-out log loss {loss:.4f} against {peer_loss:.4f} after {EPOCHS} epochs",
    }


def _compare_encoding(codes: Array) -> list[dict[str, Any]]:
    """Fit and transform, from text as files give it, and from integers, which suit the peer."""
    numbers = pa.table({f"field {f}": column for f, column in enumerate(codes.T)})
    text = numbers.cast(pa.schema(dict.fromkeys(numbers.column_names, pa.string())))
    features, results = Features(min_count=1, as_categories=tuple(text.column_names)), []

    def encode(table: pa.Table) -> Rows:
        names = table.column_names
        coded = in_threads(lambda name: Column.of(table[name]), names, "", silent)
        columns = dict(zip(names, coded, strict=True))
        fields = [fit_field(name, column, None, features) for name, column in columns.items()]
        return Encoder(fields).encode(columns)

    for kind, table in (("text", text), ("integers", numbers)):
        frame = table.to_pandas()
        ours_s, ours = _best_of(3, partial(encode, table))
        peer_s, peer = _best_of(2, partial(OneHotEncoder(dtype=np.float32).fit_transform, frame))
        # The same features, whatever their numbering.
        theirs, renumbered = peer.indices.reshape(codes.shape), np.zeros(peer.shape[1], np.int32)
        renumbered[theirs] = ours.features
        assert np.array_equal(renumbered[theirs], ours.features)
        assert np.count_nonzero(ours.counts) == peer.shape[1]
        work = f"FM encoding, 2M rows × 14 fields of {kind}"
        results.append({"work": work, "peer": "OneHotEncoder", "ours_s": ours_s, "peer_s": peer_s})
    return results


def _shoppers(shared: Path) -> dict[str, Any]:
    table = read_table(shared / "data" / "online_shoppers.csv")
    is_held = np.arange(len(table)) % 5 == 4
    model = train(table.filter(~is_held), FmSettings(task=Task(label="Revenue")))
    labels = np.asarray(pc.equal(table["Revenue"], "TRUE"))[is_held]
    chances = model.predict(table.filter(is_held)).probability
    return {
        "data": "online_shoppers, every fifth row held out",
        "auc": roc_auc_score(labels, chances),
        "log_loss": log_loss(labels, chances),
    }


def _baskets(shared: Path, seed: int = 2024) -> dict[str, Any]:
    """Invoice × item × time, with one random negative per purchase and a random fifth held out."""
    random = np.random.default_rng(seed)
    events = pd.read_csv(shared / "cases" / "baskets" / "train.csv.gz")
    when = pd.to_datetime(events["ts"], unit="ms").dt
    context = {"hour": when.hour, "weekday": when.weekday, "month": when.month}
    bought = pd.DataFrame({"user": events["session"], "item": events["aid"], **context, "label": 1})
    drawn = bought.assign(item=random.choice(bought["item"].unique(), len(bought)), label=0)
    table = pd.concat([bought, drawn]).drop_duplicates(["user", "item"])
    is_held, labels = random.random(len(table)) < 0.2, table["label"].to_numpy() > 0
    model = train(table[~is_held], FmSettings(task=Task(label="label")))
    chances = model.predict(table[is_held]).probability

    one_hot = OneHotEncoder().fit_transform(table.drop(columns="label"))
    rows = Rows(one_hot.indices.reshape(len(table), -1), one_hot.shape[1], labels)
    # xLearn may even pick its best epoch on the held-out rows.
    common = {"k": 32, "epoch": 40, "stop_window": 40, "metric": "auc", "nthread": 1, "watch": True}
    settings = [(0.2, 2e-5, True), (0.2, 2e-4, True), (0.1, 2e-3, False)]
    settings += [(0.2, 2e-4, False), (0.2, 2e-3, False), (0.2, 2e-2, False)]
    with TemporaryDirectory() as name:
        _write_libsvm(Path(name), rows.take(~is_held), rows.take(is_held))
        peer = [
            _xlearn(Path(name), **common, lr=rate, normalise=normalise, **{"lambda": penalty})[1]
            for rate, penalty, normalise in settings
        ]
    return {
        "data": "baskets with sampled negatives, a random fifth held out",
        "auc": roc_auc_score(labels[is_held], chances),
        "log_loss": log_loss(labels[is_held], chances),
        "peer": "xLearn, best of six settings",
        "peer_auc": max(roc_auc_score(labels[is_held], scores) for scores in peer),
    }


def _write_libsvm(folder: Path, rows: Rows, held_out: Rows) -> None:
    options = csv.WriteOptions(include_header=False, delimiter=" ", quoting_style="none")
    for name, part in (("train.txt", rows), ("test.txt", held_out)):
        texts = [pa.array(column).cast(pa.string()) for column in part.features.T]
        columns = [
            part.labels.astype(int),
            *(pc.binary_join_element_wise(t, "1", ":") for t in texts),
        ]
        csv.write_csv(
            pa.table(columns, list(map(str, range(len(columns))))), folder / name, options
        )


def _xlearn(folder: Path, **options: Any) -> tuple[float, Array]:
    """The median seconds per epoch, and the scores of the held-out rows."""
    command, environment = [sys.executable, "-c", _XLEARN, json.dumps(options)], {"USER": "bench"}
    printed = subprocess.check_output(command, cwd=folder, env=environment | os.environ, text=True)
    seconds = re.findall(r"%.*\s([0-9.]+)$", printed, re.MULTILINE)
    return float(np.median(np.array(seconds, float))), np.loadtxt(folder / "scores.txt")


def _best_of(repeats: int, work: Callable[[], Any]) -> tuple[float, Any]:
    seconds = []
    for _ in range(repeats):
        start, result = time.perf_counter(), work()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result
