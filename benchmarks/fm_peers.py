"""xLearn and myFM, each in a process of its own. They are no dependencies.

RECSYS_PEER_PYTHON names the Python that has them, by default this one. xLearn builds with cmake:

CMAKE_POLICY_VERSION_MINIMUM=3.5 pip install xlearn myfm "setuptools<80"
"""

import json
import os
import re
import subprocess
import sys
import time

import numpy as np
from scipy import sparse

from benchmarks.measuring import Skipped
from recsys.fm.features.libfm import write_libfm

PYTHON = os.environ.get("RECSYS_PEER_PYTHON", sys.executable)

_XLEARN = """
import json, sys, xlearn
options, model = json.loads(sys.argv[1]), xlearn.create_fm()
model.setTrain("train.txt")
if not options.pop("normalise"):
    model.disableNorm()
if options.pop("watch"):
    model.setValidate("test.txt")
predicts = options.pop("predicts", True)
model.fit({"task": "binary", **options}, "model")
if predicts:
    model.setTest("test.txt")
    model.predict("model", "scores.txt")
"""
_MYFM = """
import time, myfm, numpy as np
from scipy import sparse
given, x, later = np.load("given.npz"), sparse.load_npz("x.npz"), sparse.load_npz("later.npz")
is_amount = given["labels"].dtype != bool
model = (myfm.MyFMRegressor if is_amount else myfm.MyFMClassifier)(rank=10, random_seed=42)
start = time.perf_counter()
model.fit(x, given["labels"], n_iter=200, n_kept_samples=195, group_shapes=given["sizes"].tolist())
print(time.perf_counter() - start)
np.savetxt("scores.txt", model.predict(later) if is_amount else model.predict_proba(later))
"""
# Learning rate, penalty, and whether rows are normalised.
_SIX_SETTINGS = [(0.2, 2e-5, True), (0.2, 2e-4, True), (0.1, 2e-3, False)]
_SIX_SETTINGS += [(0.2, 2e-4, False), (0.2, 2e-3, False), (0.2, 2e-2, False)]


def require_peers(*names):
    if subprocess.run([PYTHON, "-c", f"import {', '.join(names)}"], capture_output=True).returncode:
        raise Skipped(__doc__)


def write_libsvm(folder, rows, held_out):
    write_libfm(rows, folder / "train.txt")
    write_libfm(held_out, folder / "test.txt")


def xlearn(folder, **options):
    """The median seconds per epoch, and the scores of the held-out rows."""
    printed = _run(folder, _XLEARN, json.dumps(options))
    seconds = re.findall(r"%.*\s([0-9.]+)$", printed, re.MULTILINE)
    return float(np.median(np.array(seconds, float))), np.loadtxt(folder / "scores.txt")


def xlearn_losses(folder, **options):
    """The seconds from text to a saved model; with `watch`, each epoch's held-out loss."""
    for cached in folder.glob("*.bin"):
        cached.unlink()
    start = time.perf_counter()
    printed = _run(folder, _XLEARN, json.dumps(options | {"predicts": False, "stop_window": 99}))
    seconds = time.perf_counter() - start
    return seconds, np.array(re.findall(r"%.*\s([0-9.]+)\s+[0-9.]+$", printed, re.MULTILINE), float)


def best_of_xlearn(folder, rows, held_out, merit):
    """The highest `merit` of six settings, each of which picks its best epoch on `held_out`."""
    write_libsvm(folder, rows, held_out)
    task = {"metric": "auc"} if rows.labels.dtype == bool else {"task": "reg", "metric": "rmse"}
    common = {"k": 32, "epoch": 40, "stop_window": 40, "nthread": 1, "watch": True, **task}
    runs = (
        xlearn(folder, **common, lr=rate, normalise=normalise, **{"lambda": penalty})[1]
        for rate, penalty, normalise in _SIX_SETTINGS
    )
    return max(merit(scores) for scores in runs if np.isfinite(scores).all())


def myfm(folder, rows, held_out):
    """Rank 10, 200 sweeps and a prior per field: its seconds to fit, and the held-out scores."""
    for name, part in (("x.npz", rows), ("later.npz", held_out)):
        sparse.save_npz(folder / name, sparse.csr_matrix(part.to_sparse(), dtype=float))
    labels = rows.labels if rows.labels.dtype == bool else rows.labels.astype(float)
    np.savez(folder / "given.npz", labels=labels, sizes=np.diff(rows.field_bounds))
    return float(_run(folder, _MYFM)), np.loadtxt(folder / "scores.txt")


def _run(folder, *program):
    options = {"cwd": folder, "env": {"USER": "bench"} | os.environ, "text": True}
    ended = subprocess.run([PYTHON, "-c", *program], capture_output=True, **options)
    assert not ended.returncode, ended.stderr
    return ended.stdout
