"""The whole of `recsys fm train`, file to saved model, beside xLearn from its own file."""

from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
from pyarrow import csv

from benchmarks import fm
from benchmarks.files import shop_export
from benchmarks.fm_peers import require_peers, write_libsvm, xlearn_losses
from benchmarks.measuring import RECSYS, in_turns, process, versus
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
    require_peers("xlearn")
    yield from against_xlearn(seed)
    yield unused_columns(seed)


def unused_columns(seed, rows=3_000_000):
    """A log with columns that are personal or never recur, beside the same log without them."""
    export = shop_export(rows, seed)
    unused = export.select(["postcode", "trace", "remark"])
    narrow = export.select(export.column_names[: export.column_names.index("channel")])
    wide = narrow
    for prefix in ("billing", "shipping", "gift"):
        for name in unused.column_names:
            wide = wide.append_column(f"{prefix} {name}", unused[name])
    with TemporaryDirectory() as folder, chdir(folder):
        csv.write_csv(wide, "wide.csv")
        csv.write_csv(narrow, "narrow.csv")
        commands = [(RECSYS, "fm", "train", f"{n}.csv", "-o", n) for n in ("wide", "narrow")]
        ours, without = in_turns(1, *commands)
        assert load_fm("wide").encoder.names == load_fm("narrow").encoder.names
    work = "`recsys fm train`, 3M events with 9 unused text columns"
    return versus(work, ours, "The same without them", without, 0.67) | {"Hold-out log loss": ""}


def against_xlearn(seed):
    """xLearn is told the setting and epoch that first reach our loss, or else its best ones."""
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
