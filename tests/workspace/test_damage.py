"""A damaged stored file gives one of our own errors or the right result, and can be mended."""

import io
import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import recsys
from recsys.core.errors import RecsysError
from recsys.core.files import StoredFormat
from recsys.experiments.tuned import Tuned
from recsys.fm.parameters import Parameters
from recsys.recommend.model import Model
from recsys.recommend.reranking.rankers import FMRanker
from recsys.recommend.reranking.reranker import Reranker
from recsys.recommend.scorers.scorer import Scorer
from recsys.recommend.store import FORMAT
from recsys.workspace import datasets, home, runs, tables, tunings
from tests.logs import frame_of, rows_of


def store_again(golden):
    """What format 1's workspace holds, in today's format, with a tuning and an FM as reranker."""
    old = golden / "format-1"
    frames = [recsys.demo_shop(n).to_frame().iloc[:, :7] for n in (60, 10)]
    for frame in frames:  # Its first session is left with no usable row.
        frame.loc[frame["session"] == frame["session"][0], "item"] = None
    products = pa.table({"item": ["1002"], "brand": ["b"]})
    users = pa.table({"user": ["u1"], "city": ["c"]})
    log = recsys.import_log(frames[0], products=products, users=users)
    test = recsys.import_log(frames[1])
    listing = datasets.open_dataset(datasets.add_dataset("a", recsys.Reading(), log, test)).listing
    tables.add_table("b", pa.table({"label": [0, 1], "x": ["a", "b"]}))
    machine = recsys.train_fm(recsys.demo_shop(100))
    runs.record_run("fm", "c", listing, machine.settings, {}, files={"model.npz": machine.save})
    start = recsys.load_recipe()
    tunings.TuningRecord(listing).keep(Tuned(start, start.replace(window="1h"), "score", []))

    ranked = recsys.load_model(old / "ranked.npz")
    n_features, random = ranked.reranker.rankers[0].n_features, np.random.default_rng(0)
    edges = np.sort(random.random((n_features, 15), np.float32))
    numbers = random.random((16 * n_features, 3), np.float32)
    ranker = FMRanker(edges, Parameters.of(0, numbers[:, 0], numbers[:, 1:]))
    rules = Scorer(ranked.recipe.replace(rule="fm"), ranked.scorer.learned, ranked.scorer.priors)
    reranker = Reranker(ranked.reranker.index, {0: ranker}, [])
    Model(rules, ranked.catalogue, reranker).save(home.home() / "fm.npz")
    recsys.fit(log.log, "classic").save(home.home() / "classic.npz")


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on memory")
@pytest.mark.parametrize("version", [1, 2])
def test_any_damage_gives_our_error_or_the_right_result(version, golden):
    if version == 1:
        shutil.copytree(golden / "format-1", home.home())
    else:
        store_again(golden)
    command = [sys.executable, "-W", "ignore", "-m", "tests.workspace.damage", home.home(), "0"]
    ended = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2])
    assert ended.returncode == 0, ended.stderr[-3000:]
    assert not ended.stdout, ended.stdout
    assert len(ended.stderr.splitlines()) > 500, "too few trials were made"


def test_a_changed_number_in_a_saved_model_is_noticed(tmp_path):
    recsys.fit(recsys.demo_shop(50)).save(tmp_path / "a.npz")
    arrays = dict(np.load(tmp_path / "a.npz"))
    arrays["source 0/weight"][0] *= 2
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(RecsysError, match="damaged"):
        recsys.load_model(tmp_path / "a.npz")


def test_a_tree_that_splits_on_no_feature_is_refused(golden, tmp_path):
    header, arrays = FORMAT.load(golden / "format-1" / "ranked.npz")
    text = arrays["ranker 0/text"].tobytes().replace(b"split_feature=24", b"split_feature=56", 1)
    arrays["ranker 0/text"] = np.frombuffer(text, np.uint8)
    FORMAT.save(tmp_path / "a.npz", header, arrays)
    with pytest.raises(RecsysError, match="damaged"):
        recsys.load_model(tmp_path / "a.npz")


@pytest.mark.parametrize("bomb", ["packed", "vast", "void"])
def test_a_small_npz_cannot_ask_for_much_memory(bomb, tmp_path):
    path, member = tmp_path / "a.npz", io.BytesIO()
    header = np.frombuffer(b'{"kind": "hits", "format": 1}', np.uint8)
    np.savez(path, header=header)
    assert StoredFormat("hits", 2).load(path) == ({}, {})
    if bomb == "packed":
        np.savez_compressed(path, header=header, zeros=np.zeros(10**6))
    else:
        kind = "<f8" if bomb == "vast" else "|V0"
        facts = {"descr": kind, "fortran_order": False, "shape": (10**13,)}
        np.lib.format.write_array_header_1_0(member, facts)
        with zipfile.ZipFile(path, "a") as archive:
            archive.writestr("vast.npy", member.getvalue())
    with pytest.raises(RecsysError, match="damaged"):
        StoredFormat("hits", 2).load(path)


@pytest.fixture
def imported():
    return recsys.import_log(frame_of(recsys.demo_shop(30)))


@pytest.mark.parametrize("file", ["log/item.npy", "log-rejects.parquet", "dataset.json"])
def test_importing_again_mends_a_dataset(file, imported):
    made = datasets.add_dataset("a", recsys.Reading(), imported)
    datasets.open_dataset(made)
    (datasets.dataset_folder(made) / file).unlink()
    (datasets.dataset_folder(made) / file).write_text("junk")
    with pytest.raises(RecsysError, match="Import its files again"):
        datasets.open_dataset(made)
    assert datasets.list_datasets()[1].id == made
    assert datasets.add_dataset("a", recsys.Reading(), imported) == made
    assert rows_of(datasets.open_dataset(made).log) == rows_of(imported.log)


@pytest.mark.parametrize("version", [1, 2])
def test_an_import_under_another_name_mends_too(version, imported):
    made = datasets.add_dataset("mine", recsys.Reading(), imported)
    path = datasets.dataset_folder(made)
    if version == 1:  # Its id is its checksum, and its files differ from today's.
        (path / "log/log.json").write_text((path / "log/log.json").read_text() + " ")
        listing, made = json.loads((path / "dataset.json").read_text()), datasets._checksum(path)
        del listing["crc"], listing["checksum"]
        path = path.rename(path.with_name(made))
        (path / "dataset.json").write_text(json.dumps(listing | {"id": made, "format": 1}))
        assert datasets.open_dataset(made).name == "mine"
    (path / "log/time.npy").unlink()
    datasets.add_dataset("log.csv", recsys.Reading(), imported)
    mended = datasets.open_dataset(made)
    assert (mended.name, rows_of(mended.log)) == ("mine", rows_of(imported.log))


def test_a_large_dataset_is_read_through_only_when_its_files_have_changed(imported, monkeypatch):
    monkeypatch.setattr(datasets, "_ALWAYS_CHECKED_BYTES", 0)
    made = datasets.add_dataset("a", recsys.Reading(), imported)
    path, checksum, reads = datasets.dataset_folder(made), datasets._checksum, []
    monkeypatch.setattr(datasets, "_checksum", lambda path: reads.append(path) or checksum(path))

    def reads_after_a_restart():
        datasets._opened.clear()
        datasets.open_dataset(made)
        return len(reads)

    assert reads_after_a_restart() == 0
    shutil.copytree(path.rename(path.with_name("backup")), path)
    assert [reads_after_a_restart(), reads_after_a_restart()] == [1, 1]
    np.save(path / "log/type.npy", imported.log.type[::-1])
    with pytest.raises(RecsysError, match="damaged"):
        datasets.open_dataset(made)


def test_a_newer_release_s_dataset_is_never_taken_for_a_damaged_one(imported):
    made = datasets.add_dataset("a", recsys.Reading(), imported)
    listing = datasets.dataset_folder(made) / "dataset.json"
    listing.write_text(newer := '{"kind": "dataset", "format": 99}')
    assert datasets.add_dataset("a", recsys.Reading(), imported) != made
    assert listing.read_text() == newer
    with pytest.raises(RecsysError, match="newer release"):
        datasets.open_dataset(made)


def test_uploading_again_mends_a_table():
    table = pa.table({"x": [1, 2]})
    made = tables.add_table("a", table)
    next(home.home().glob("tables/*/rows.parquet")).write_text("junk")
    with pytest.raises(RecsysError, match="Upload it again"):
        tables.open_table(made)
    assert tables.add_table("a", table) == made
    assert tables.open_table(made) == table


def test_a_damaged_run_is_counted_and_mended_by_running_it_again():
    def record():
        return runs.record_run("recipe", "a", datasets.list_datasets()[0], recsys.load_recipe(), {})

    record().file("run.json").write_text("{")
    assert (runs.list_runs(), runs.count_damaged_runs()) == ([], 1)
    assert ([record()], 0) == (runs.list_runs(), runs.count_damaged_runs())
