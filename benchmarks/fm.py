"""The factorization machine's speed beside xLearn, and its encoder's beside scikit-learn's."""

import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
from sklearn.preprocessing import OneHotEncoder

from benchmarks.fm_peers import require_peers, write_libsvm, xlearn
from benchmarks.measuring import best_of, versus
from recsys.core.arrays import offsets_of
from recsys.core.progress import silent
from recsys.core.threads import in_threads
from recsys.fm.features.encoder import Encoder
from recsys.fm.features.kinds import fit_field
from recsys.fm.inputs.columns import Column
from recsys.fm.objectives import metrics
from recsys.fm.objectives.logistic import Logistic
from recsys.fm.rows import EncodedRows
from recsys.fm.settings import Features, Training
from recsys.fm.solvers.fitting import fit_parameters

N_ROWS, N_HELD_OUT, EPOCHS = 2_000_000, 200_000, 4
FIELD_SIZES = [200_000, 50_000, 50, 200, 4, 12, 31, 24, 7, 20, 200, 3, 70, 6]
"""The tutorial's fields: user, item, country, region, platform, the time, categories and so on."""


def run(seed):
    """Seconds per shuffled epoch, and seconds to encode, on synthetic rows."""
    require_peers("xlearn")
    codes, labels = synthetic(seed)
    offsets = offsets_of(np.array(FIELD_SIZES))
    everything = EncodedRows(codes + offsets[:-1], int(offsets[-1]), labels)
    rows, held_out = everything.take(np.s_[:N_ROWS]), everything.take(np.s_[N_ROWS:])
    with TemporaryDirectory() as name:
        write_libsvm(Path(name), rows, held_out)
        cases = [(16, "sgd"), (10, "sgd"), (32, "sgd"), (16, "adagrad")]
        epochs = [compare_epochs(Path(name), rows, held_out, *case) for case in cases]
    return [*epochs, *compare_encoding(codes[:N_ROWS])]


def synthetic(seed):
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


def compare_epochs(folder, rows, held_out, factors, optimiser):
    """Ours includes the shuffle and live figures. xLearn's is by its own clock, after reading."""
    rate, ends = {"sgd": 0.005, "adagrad": 0.015}[optimiser], {}
    training = Training(
        epochs=EPOCHS,
        factors=factors,
        optimiser=optimiser,
        learning_rate=rate,
        factor_penalty=0.001,
    )

    def note_time(step):
        ends[step.done] = time.perf_counter()

    options = {"k": factors, "opt": optimiser, "lr": rate, "lambda": 0.002, "epoch": EPOCHS}
    ours, runs = np.inf, []
    for _ in range(3):  # In turns, so that a slow spell of the machine hits neither alone.
        scores = fit_parameters(Logistic(), rows, None, training, note_time).parameters.score(
            held_out
        )
        ours = min(ours, np.median(np.diff([ends[epoch] for epoch in range(1, EPOCHS + 1)])))
        for n in (1, 2):
            runs.append((*xlearn(folder, **options, nthread=n, normalise=False, watch=False), n))
    peer, peer_scores, threads = min(runs, key=lambda run: run[0])
    loss, peer_loss = (metrics.log_loss(held_out.labels, each) for each in (scores, peer_scores))
    assert loss <= 1.005 * peer_loss, f"hold-out log loss {loss:.4f}, xLearn's {peer_loss:.4f}"
    return versus(
        f"Epoch, {factors} factors, {optimiser}",
        ours,
        f"xLearn on {threads} of 2 cores",
        peer,
        8 if (factors, optimiser) == (16, "sgd") else 5,
        **{"Hold-out log loss": f"{loss:.4f} against {peer_loss:.4f}"},
    )


def compare_encoding(codes):
    """Fit and transform, from text as files give it, and from integers, which suit the peer."""
    numbers = pa.table({f"field {f}": column for f, column in enumerate(codes.T)})
    text = numbers.cast(pa.schema(dict.fromkeys(numbers.column_names, pa.string())))
    features, results = Features(min_count=1, as_categories=tuple(text.column_names)), []

    def encode(table):
        names = table.column_names
        coded = in_threads(lambda name: Column.of(table[name]), names, "", silent)
        columns = dict(zip(names, coded, strict=True))
        fields = [fit_field(name, column, None, features) for name, column in columns.items()]
        return Encoder(fields).encode(columns)

    for kind, table in (("text", text), ("integers", numbers)):
        frame = table.to_pandas()
        ours_s, ours = best_of(3, partial(encode, table))
        peer_s, peer = best_of(2, partial(OneHotEncoder(dtype=np.float32).fit_transform, frame))
        # The same features, whatever their numbering.
        theirs, renumbered = peer.indices.reshape(codes.shape), np.zeros(peer.shape[1], np.int32)
        renumbered[theirs] = ours.features
        assert np.array_equal(renumbered[theirs], ours.features)
        assert np.count_nonzero(ours.counts) == peer.shape[1]
        work = f"Encoding, from {kind}"
        results.append(versus(work, ours_s, "`OneHotEncoder`", peer_s, 3))
    return results
