"""The whole of `recsys fm train`, file to saved model, beside xLearn from its own file."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
from pyarrow import csv

from benchmarks import fm
from benchmarks.fm_peers import require_peers, write_libsvm, xlearn_losses
from benchmarks.measuring import RECSYS, process, versus
from recsys import load_fm
from recsys.core.arrays import offsets_of
from recsys.fm.rows import EncodedRows

# Near the best that we found for these rows. Its defaults stay far above our loss.
XLEARN = {"k": 16, "opt": "adagrad", "lr": 0.05, "lambda": 0.02, "nthread": 2, "normalise": False}
MOST_EPOCHS = 12


def run(seed):
    """xLearn is told the first epoch that reaches our loss, or else its best, and is timed so."""
    require_peers("xlearn")
    codes, labels = fm.synthetic(seed)
    table = pa.table({f"field_{f}_id": column for f, column in enumerate(codes.T)})
    table = table.append_column("label", pa.array(labels.astype(int)))
    offsets = offsets_of(np.array(fm.FIELD_SIZES))
    rows = EncodedRows(codes + offsets[:-1], int(offsets[-1]), labels)
    with TemporaryDirectory() as name:
        folder = Path(name)
        csv.write_csv(table[: fm.N_ROWS], folder / "train.csv")
        write_libsvm(folder, rows.take(np.s_[: fm.N_ROWS]), rows.take(np.s_[fm.N_ROWS :]))
        _, losses = xlearn_losses(folder, **XLEARN, epoch=MOST_EPOCHS, watch=True)
        for flags in ([], ["--no-baselines"]):
            ours = process(RECSYS, "fm", "train", folder / "train.csv", *flags, "-o", folder / "m")[
                0
            ]
            loss = load_fm(folder / "m").evaluate(table[fm.N_ROWS :]).model.log_loss
            epochs = 1 + int(np.argmin(np.maximum(losses, loss)))
            peer, _ = xlearn_losses(folder, **XLEARN, epoch=epochs, watch=False)
            against = {"Hold-out log loss": f"{loss:.4f} against {losses[epochs - 1]:.4f}"}
            work = f"`{' '.join(['recsys fm train', *flags])}`"
            yield versus(work, ours, f"xLearn, {epochs} epochs", peer, 3, **against)
