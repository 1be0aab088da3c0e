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

XLEARN = {"k": 16, "opt": "adagrad", "nthread": 2, "normalise": False}
SETTINGS = [
    {"lr": 0.025, "lambda": 0.002},
    {"lr": 0.07, "lambda": 0.01},
    {"lr": 0.2, "lambda": 0.03},
]
MOST_EPOCHS = 8


def run(seed):
    """xLearn is told the setting and epoch that first reach our loss, or else its best ones."""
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
        watched = XLEARN | {"epoch": MOST_EPOCHS, "watch": True}
        losses = np.column_stack([xlearn_losses(folder, **watched, **each)[1] for each in SETTINGS])
        for flags in ([], ["--no-baselines"]):
            ours = process(RECSYS, "fm", "train", folder / "train.csv", *flags, "-o", folder / "m")[
                0
            ]
            loss = load_fm(folder / "m").evaluate(table[fm.N_ROWS :]).model.log_loss
            epoch, best = divmod(int(np.argmin(np.maximum(losses, loss))), len(SETTINGS))
            peer, _ = xlearn_losses(
                folder, **XLEARN, **SETTINGS[best], epoch=epoch + 1, watch=False
            )
            against = {"Hold-out log loss": f"{loss:.4f} against {losses[epoch, best]:.4f}"}
            work = f"`{' '.join(['recsys fm train', *flags])}`"
            yield versus(work, ours, f"xLearn, {epoch + 1} epochs", peer, 3, **against)
