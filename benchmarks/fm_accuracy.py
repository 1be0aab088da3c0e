"""The factorization machine's default settings on held-out rows of real data."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.preprocessing import OneHotEncoder

from benchmarks.fm_peers import best_of_xlearn, require_peers
from benchmarks.measuring import shared_folder
from recsys.fm.api import train_fm
from recsys.fm.rows import EncodedRows
from recsys.fm.settings import FmSettings, Task
from recsys.ingest.tables import read_table


def run(seed):
    require_peers("xlearn")
    return [shoppers(shared_folder()), baskets(shared_folder(), seed)]


def shoppers(shared):
    table = read_table(shared / "data" / "online_shoppers.csv")
    is_held = np.arange(len(table)) % 5 == 4
    model = train_fm(table.filter(~is_held), FmSettings(task=Task(label="Revenue")))
    labels = np.asarray(pc.equal(table["Revenue"], "TRUE"))[is_held]
    chances = model.predict(table.filter(is_held)).probability
    auc, loss = roc_auc_score(labels, chances), log_loss(labels, chances)
    return row(
        "Online Shoppers", auc, loss, "AUC 0.925, log loss 0.232", auc >= 0.925 and loss <= 0.232
    )


def baskets(shared, seed):
    """Invoice × item × time, with one random negative per purchase and a random fifth held out."""
    random = np.random.default_rng(seed)
    events = pd.read_csv(shared / "cases" / "baskets" / "train.csv.gz")
    when = pd.to_datetime(events["ts"], unit="ms").dt
    context = {"hour": when.hour, "weekday": when.day_of_week, "month": when.month}
    bought = pd.DataFrame({"user": events["session"], "item": events["aid"], **context, "label": 1})
    drawn = bought.assign(item=random.choice(bought["item"].unique(), len(bought)), label=0)
    table = pd.concat([bought, drawn]).drop_duplicates(["user", "item"])
    is_held, labels = random.random(len(table)) < 0.2, table["label"].to_numpy() > 0
    model = train_fm(table[~is_held], FmSettings(task=Task(label="label")))
    chances = model.predict(table[is_held]).probability

    one_hot = OneHotEncoder().fit_transform(table.drop(columns="label"))
    rows = EncodedRows(one_hot.indices.reshape(len(table), -1), one_hot.shape[1], labels)
    with TemporaryDirectory() as name:
        merit = partial(roc_auc_score, labels[is_held])
        best = best_of_xlearn(Path(name), rows.take(~is_held), rows.take(is_held), merit)
    auc, loss = roc_auc_score(labels[is_held], chances), log_loss(labels[is_held], chances)
    return row(
        "Baskets with sampled negatives", auc, loss, f"xLearn's AUC, {best:.4f}", auc >= best
    )


def row(data, auc, loss, target, is_met):
    target = f"{target}: {'met' if is_met else '**missed**'}"
    return {"Data": data, "AUC": f"{auc:.4f}", "Log loss": f"{loss:.4f}", "Target": target}
