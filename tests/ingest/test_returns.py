import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from recsys.data.assemble import concat
from recsys.data.log import NEVER
from recsys.data.store import open_log, save_log
from recsys.data.ties import in_tie_order
from recsys.ingest.read import import_log
from recsys.scoring.split import split_log, until

HEADER = "invoice,sku,quantity,date,customer\n"
DAY = 86_400_000_000


def lines(*rows):
    """Each row is `invoice,sku,quantity,day of May,customer`."""
    cells = [row.rsplit(",", 2) for row in rows]
    return HEADER + "".join(f"{a},2024-05-{int(day):02},{user}\n" for a, day, user in cells)


def sent_back(log):
    """The session, item and day of the month of each purchase that was sent back."""
    if log.returned is None:
        return []
    frame = log.to_frame().assign(at=log.returned)[log.returned != NEVER]
    days = pd.to_datetime(frame["at"], unit="us").dt.day
    return sorted(zip(frame["session"], frame["item"], days, strict=True))


def reference(frame):
    """The invoice, item and return time of each purchase that is undone, worked out slowly."""
    undone = []
    for (_, sku), rows in frame.sort_values(["date", "quantity"]).groupby(["customer", "sku"]):
        if (rows.quantity >= 0).all():
            continue
        bought = rows[rows.quantity > 0].sort_index().sort_values(["date", "invoice"])
        left = bought.quantity.copy()
        returns = rows[rows.quantity < 0].assign(spelled=lambda r: r.quantity.astype(str))
        for each in returns.sort_values(["date", "spelled"]).itertuples():
            rest, earlier = -each.quantity, left[(bought.date <= each.date) & (left > 0)][::-1]
            for line in earlier.index[earlier == rest][:1].tolist() or earlier.index:
                taken = min(rest, left[line])
                left[line], rest = left[line] - taken, rest - taken
                if taken and not left[line]:
                    undone.append((str(bought.invoice[line]), sku, each.date.value // 1000))
    return Counter(undone)


def undone_in(log):
    frame = log.to_frame().assign(at=log.returned)[log.returned != NEVER]
    return Counter(zip(frame["session"], frame["item"], frame["at"], strict=True))


def random_lines(seed, count=400):
    random = np.random.default_rng(seed)
    is_return = random.random(count) < 0.35
    return pd.DataFrame({
        "invoice": np.where(is_return, "C", "A") + (1000 + np.arange(count)).astype(str),
        "sku": random.choice(list("abcd"), count),
        "quantity": random.integers(1, 5, count) * np.where(is_return, -1, 1),
        "date": pd.Timestamp("2024-05-01") + pd.to_timedelta(random.integers(30, size=count), "D"),
        "customer": random.choice([f"u{n}" for n in range(12)], count),
    })  # fmt: skip


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (["1,a,2,1,u", "C2,a,-2,3,u"], [("1", "a", 3)]),
        (["1,a,2,1,u", "C2,a,-1,3,u"], []),
        (["1,a,2,1,u", "C2,a,-1,3,u", "C3,a,-1,5,u"], [("1", "a", 5)]),
        (["1,a,2,4,u", "C2,a,-2,3,u"], []),
        (["1,a,2,1,u", "2,b,2,1,v", "C3,a,-2,3,v", "C4,b,-2,3,w"], []),
        (["1,a,1,1,", "2,b,1,1,u", "C3,a,-1,3,"], []),
        (["1,a,1,1,", "2,b,1,1,u", "1,a,-1,3,"], [("1", "a", 3)]),
        (["1,a,1,1,u", "2,a,1,2,u", "C3,a,-1,3,u"], [("2", "a", 3)]),
        (["1,a,1,1,u", "2,a,1,2,u", "1,a,-1,3,u"], [("1", "a", 3)]),
        (["1,a,1,1,v", "2,a,1,2,u", "1,a,-1,3,u"], [("2", "a", 3)]),
        (["1,a,100,1,u", "2,a,10,2,u", "C3,a,-100,3,u"], [("1", "a", 3)]),
        (["1,a,2,1,u", "2,a,3,2,u", "C3,a,-5,3,u"], [("1", "a", 3), ("2", "a", 3)]),
        (["1,a,0.3,1,u", "C2,a,-0.1,2,u", "C3,a,(0.2),3,u"], [("1", "a", 3)]),
        (["1,a,1.2E+01,1,u", "C2,a,-6,2,u", "C3,a,-\uff16,3,u"], [("1", "a", 3)]),
        (['1,a,"1,000",1,u', "C2,a,-500,2,u", "C3,a,500-,3,u"], [("1", "a", 3)]),
    ],
)
def test_a_return_undoes_the_purchases_that_it_uses_up(rows, expected, load):
    imported = load(lines(*rows), columns={"user": "customer", "session": "invoice"})
    assert sent_back(imported.log) == expected
    assert imported.receipt.summary.get("sent_back", 0) == len(expected)
    assert (imported.log.returned is None) == (not expected)


@pytest.mark.parametrize("seed", range(3))
def test_returns_match_a_slow_reference_in_one_file_or_in_overlapping_ones(seed, load):
    frame = random_lines(seed)
    expected = reference(frame)
    assert len(expected) > 20
    assert undone_in(load(frame).log) == expected
    early, late = frame[frame.date < "2024-05-20"], frame[frame.date > "2024-05-10"]
    assert undone_in(load(late.rename(columns={"quantity": "qty"}), early).log) == expected


def test_refund_events_undo_an_item_or_a_whole_order_and_a_cart_undoes_nothing(load):
    def event(name, day, order, *items):
        listed = [{"item_id": item, "quantity": count} for item, count in items]
        fields = {"event_name": name, "event_timestamp": (19_843 + day) * DAY, "items": listed}
        return json.dumps(fields | {"user_pseudo_id": "u", "ecommerce": {"transaction_id": order}})

    events = [
        event("purchase", 1, "T1", ("a", 2), ("b", 1)),
        event("purchase", 2, "T2", ("a", 2), ("c", 1), ("d", 1)),
        event("refund", 3, "T1"),
        event("refund", 4, "T2", ("c", 1), ("a", 1)),
        event("remove_from_cart", 5, None, ("d", -1)),
    ]
    log = load("\n".join(events)).log
    assert [each[1:] for each in sent_back(log)] == [("a", 3), ("b", 3), ("c", 4)]
    assert load("\n".join(events[:4]), keep_returns=True).log.returned is None


def test_returns_that_a_filter_leaves_out_undo_nothing(load):
    text = lines("1,a,1,1,u", "1,b,1,1,u", "C2,a,-1,3,u", "C3,b,-1,9,u")
    assert sent_back(load(text, until="2024-05-05").log) == [("1", "a", 3)]


def test_without_times_a_return_comes_after_everything(load):
    log = load("invoice,sku,quantity,customer\n1,a,1,u\n1,b,1,u\nC2,a,-1,u\n3,c,1,v\n").log
    assert (log.returned != NEVER).tolist() == [True, False, False]


def test_returns_stay_with_their_events(load, tmp_path):
    frame = random_lines(0)
    frame["invoice"] = frame.invoice.str[0] + frame.customer + frame.date.dt.strftime("-%d")
    log = load(frame).log
    expected, is_odd = undone_in(log), np.arange(len(log)) % 2 == 1
    save_log(log, tmp_path / "log")
    halves = concat([log.keep_events(is_odd), log.keep_events(~is_odd)])
    for same in (open_log(tmp_path / "log"), in_tie_order(log), halves):
        assert undone_in(same) == expected
    assert undone_in(concat([load(lines("1,a,1,1,u")).log, log])) == expected

    cutoff = log.time_range[0] + 15 * DAY
    early = Counter({key: count for key, count in expected.items() if key[2] <= cutoff})
    assert undone_in(until(log, cutoff)) == early != expected
    assert split_log(log).visible.returned is None


def test_online_retail_matches_the_reference(shared):
    path = shared / "data/online_retail.csv.gz"
    log = import_log(path).log
    names = {"InvoiceNo": "invoice", "StockCode": "sku", "Quantity": "quantity"}
    names |= {"InvoiceDate": "date", "CustomerID": "customer"}
    frame = pd.read_csv(path, dtype={"InvoiceNo": str}, parse_dates=["InvoiceDate"])
    frame = frame.rename(columns=names).query("customer < 12800")
    invoices = set(frame.invoice)
    own = {key: n for key, n in undone_in(log).items() if key[0] in invoices}
    assert own == reference(frame)
    assert ("541431", "23166", pd.Timestamp("2011-01-18 10:17").value // 1000) in own


@pytest.mark.parametrize("unused", [(), ("date",)])
def test_a_frame_keeps_what_was_sent_back(unused, tmp_path):
    (path := tmp_path / "log.csv").write_text(lines("1,a,1,1,u", "1,b,1,1,u", "C2,a,-1,3,u"))
    log = import_log(pd.read_csv(path).drop(columns=list(unused))).log
    log.to_frame().to_csv(path, index=False)
    for again in (import_log(log.to_frame()).log, import_log(path).log):
        assert [item for _, item, _ in sent_back(again)] == ["a"]
        assert (again.has_time, again.column_names) == (log.has_time, log.column_names)
        assert not log.has_time or np.array_equal(again.returned, log.returned)
    assert "sent_back_at" not in replace(log, returned=None).to_frame()
