"""Write the synthetic samples in data/: python -m tools.samples"""

import json
from pathlib import Path

import numpy as np
import pandas as pd

import recsys
from recsys.data.log import NEVER
from recsys.data.types import EVENT_TYPES, TARGETS
from recsys.scoring.split import split_log

TUTORIAL_EVENTS = ["click_item", "add_to_cart", "purchase_success", "like_item"]


def events_of(log):
    return pd.DataFrame(
        {
            "session": np.repeat(log.session_ids, log.lengths),
            "aid": np.asarray(log.item_ids)[log.item],
            "ts": log.time // 1000,
            "type": np.array([f"{name}s" for name in EVENT_TYPES])[log.type],
        }
    )


def otto_layout(log):
    split = split_log(log.keep_events(log.type < len(TARGETS)))
    truth = {}
    labels = split.labels
    for session, target, item in zip(labels.query, labels.target, labels.item, strict=True):
        of_session = truth.setdefault(int(split.visible.session_ids[session].as_py()), {})
        of_session.setdefault(TARGETS[target], []).append(int(log.item_ids[item].as_py()))
    for labels in truth.values():
        if "clicks" in labels:
            [labels["clicks"]] = labels["clicks"]
    lines = (json.dumps({"session": each, "labels": labels}) for each, labels in truth.items())
    return {
        "synthetic_otto_train.csv": as_csv(events_of(split.train)),
        "synthetic_otto_test.csv": as_csv(events_of(split.visible)),
        "synthetic_otto_labels.jsonl": "\n".join(lines) + "\n",
    }


def tutorial_layout(log):
    names = {"session": "session_id", "aid": "item_no", "ts": "event_timestamp", "user": "user_no"}
    rows = events_of(log).assign(
        event_name=np.array(TUTORIAL_EVENTS)[log.type],
        item_name=np.asarray(log.item_names)[log.item],
        **{name: log.column(name).to_pylist() for name in log.column_names},
    )
    rows = rows.rename(columns=names)
    events = ["session_id", "user_no", "item_no", "event_timestamp", "event_name"]
    products = rows[["item_no", "item_name", *log.item_columns]].drop_duplicates()
    refunds = rows.assign(event_name="refund", event_timestamp=log.returned // 1000)
    logged = pd.concat([rows, refunds[log.returned != NEVER]])
    users = rows[["user_no", "gender", "age"]].dropna().drop_duplicates()
    return {
        "synthetic_events.csv": as_csv(logged[[*events, "country", "region", "platform"]]),
        "synthetic_products.csv": as_csv(products.sort_values("item_no")),
        "synthetic_users.csv": as_csv(users),
    }


def as_csv(frame):
    return frame.to_csv(index=False, lineterminator="\n")


if __name__ == "__main__":
    shop = recsys.demo_shop(1500, seed=1)
    for name, text in (otto_layout(shop) | tutorial_layout(shop)).items():
        (Path(__file__).parents[1] / "data" / name).write_bytes(text.encode())
