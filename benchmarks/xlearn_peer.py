"""xLearn, in a process of its own. It is no dependency, and builds from PyPI with cmake:

CMAKE_POLICY_VERSION_MINIMUM=3.5 pip install xlearn
"""

import json
import os
import re
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from benchmarks.measuring import Skipped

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


def require_xlearn():
    if not find_spec("xlearn"):
        raise Skipped(__doc__)


def write_libsvm(folder, rows, held_out):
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


def xlearn(folder, **options):
    """The median seconds per epoch, and the scores of the held-out rows."""
    command, environment = [sys.executable, "-c", _XLEARN, json.dumps(options)], {"USER": "bench"}
    printed = subprocess.check_output(command, cwd=folder, env=environment | os.environ, text=True)
    seconds = re.findall(r"%.*\s([0-9.]+)$", printed, re.MULTILINE)
    return float(np.median(np.array(seconds, float))), np.loadtxt(folder / "scores.txt")
