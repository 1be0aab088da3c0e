"""Every row is kept, ignored or rejected, and each reject has its true line number."""

import json

import pytest

from recsys.core import memory
from recsys.core.errors import Cancelled, RecsysError
from recsys.ingest import limits
from recsys.ingest.read import import_log, read_log

HEADER = "session,aid,ts,type,note\n"
GOOD = "1,a,1659304800,clicks,\n"


def rejects(imported):
    return [(row["line"], row["reason"]) for row in imported.receipt.rejects.to_pylist()]


@pytest.mark.parametrize("batches", ["one", "many"])
def test_broken_lines_are_listed_and_cost_only_themselves(batches, load, request):
    if batches == "many":
        request.getfixturevalue("small_batches")
    lines = [
        ("Title\n\n" + HEADER + GOOD * 10, None),
        ('1,a,1659304800,clicks,"three\n\nlines, ""quoted"""\n\n', None),
        ("1,a,1659304800\n", "wrong number of cells"),
        ('1,a,1659304800,clicks,"never closed\n', "a quote is never closed"),
        (GOOD * 10 + '1,a,1659304800,clicks,a 7"\n', None),
        ("1,a,1659304800,clicks,,\n", "wrong number of cells"),
        (",a,1659304800,clicks,\n", "no session id"),
        ("NULL,a,1659304800,clicks,\n", "no session id"),
        ("1, ,1659304800,clicks,\n", "no item id"),
        ("1,1.2346E+19,1659304800,clicks,\n", "id damaged by a spreadsheet"),
        ("1,#REF!,1659304800,clicks,\n", "id damaged by a spreadsheet"),
        ("1,a,,clicks,\n", "no time"),
        ("1,a,soon,clicks,\n", "unreadable time"),
        ("1,a,0,clicks,\n", "unreadable time"),
        ("1,a,1.6593E+09,clicks,\n", "time damaged by a spreadsheet"),
        ("1,a,1659304800,,\n", "no event type"),
        ('1,a,1659304800,clicks,"cut\n', "a quote is never closed"),
        (GOOD, None),
    ]
    text, expected = "", []
    for content, reason in lines:
        expected += [(text.count("\n") + 1, reason)] if reason else []
        text += content
    imported = load(text)
    assert rejects(imported) == expected
    assert len(imported.log) == 23
    assert 'three\n\nlines, "quoted"' in imported.log.column("note").to_pylist()
    assert imported.receipt.rejects["text"][0].as_py() == "1,a,1659304800"


def test_broken_json_lines_are_listed(load):
    good = '{"session":1,"events":[{"aid":1},{"aid":2},{"aid":3}]}\n'
    deep = '{"session":1,"x":' + "[" * 100_000 + "]" * 100_000 + "}\n"
    broken = ['{"session":2,"events":[]}\n', "[1]\n", deep, '{"aid":"\\ud800"}\n', '{"sess']
    imported = load(good * 3 + "".join(broken))
    assert len(imported.log) == 9
    assert rejects(imported) == [(4, "no item id")] + [
        (n, "not a JSON object") for n in range(5, 9)
    ]


def test_a_session_without_events_is_counted_in_a_sound_json_file_too(load):
    imported = load('{"session":2,"events":[]}\n{"session":1,"events":[{"aid":1},{"aid":2}]}\n')
    assert imported.log.item_ids.to_pylist() == ["1", "2"]
    assert rejects(imported) == [(1, "no item id")]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,a,yesterday,clicks,\n", "unreadable time, as on line 3: 'yesterday'"),
        ("1,a,1.6593E+12,clicks,\n", "time damaged by a spreadsheet.*1.6593E.*export the file"),
        ("1.6593E+12,a,1659304800,clicks,\n", "id damaged by a spreadsheet.*1.6593E"),
        ("1;a;1659304800;clicks;\n", "wrong number of cells"),
    ],
)
def test_a_mostly_broken_file_is_refused_even_beside_a_good_one(row, message, load):
    with pytest.raises(RecsysError, match=f"2 of the 3 rows.*{message}"):
        load(HEADER + GOOD * 50, HEADER + GOOD + row * 2)


def test_rejects_past_the_listed_ones_are_still_counted(load, monkeypatch):
    monkeypatch.setattr(limits, "LISTED_REJECTS", 2)
    receipt = load(HEADER + GOOD * 9 + "1\n" * 5).receipt
    assert (len(receipt.rejects), receipt.summary["rejected"]) == (2, 5)


def test_the_summary_is_plain_json(load):
    summary = load(HEADER + "1,a,1659304800025,0,\n2,b,1659304900000,2,\n").receipt.summary
    expected = {
        "events": 2,
        "sessions": 2,
        "items": 2,
        "first": "2022-07-31T22:00:00.025Z",
        "last": "2022-07-31T22:01:40Z",
        "types": {"click": 1, "order": 1},
        "rejected": 0,
        "time_unit": "ms",
    }
    assert expected.items() <= json.loads(json.dumps(summary)).items()


def test_progress_rises_and_can_cancel(write, small_batches):
    path, steps = write(HEADER + GOOD * 2000), []

    def stop_half_way(step):
        steps.append(step.done)
        if step.done > 0.5:
            raise Cancelled

    with pytest.raises(Cancelled):
        import_log(path, progress=stop_half_way)
    assert steps == sorted(steps)
    assert 0.5 < steps[-1] < 1


def test_a_log_that_cannot_fit_is_refused_early(load, small_batches, monkeypatch):
    monkeypatch.setattr(memory, "available_memory", lambda: 100)
    with pytest.raises(RecsysError, match=r"Reading about .* needs about"):
        load(HEADER + GOOD * 5000)


def test_reading_without_a_receipt_warns_of_rejects(tmp_path):
    (tmp_path / "log.csv").write_text("session,aid\n1,a\n1,b\n,c\n")
    with pytest.warns(UserWarning, match="1: no session id"):
        assert len(read_log(tmp_path / "log.csv")) == 2
