"""Text is cut into whole lines, and open quotes are found, as plain Python does it."""

import csv
import io
import random

import pytest

from recsys.ingest.formats import input_file
from recsys.ingest.formats.bundles import files_at
from recsys.ingest.formats.quoting import open_lines
from recsys.ingest.questions import WhichEncoding


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp949"])
def test_blocks_hold_the_lines_that_python_reads(write, monkeypatch, encoding):
    rng = random.Random(0)
    for _ in range(100):
        monkeypatch.setattr(input_file, "_FIRST_BLOCK", rng.randint(4, 9))
        monkeypatch.setattr(input_file, "_BLOCK", rng.randint(1, 9))
        text = "".join(rng.choices(["a", "가", "\n", "\r", "\r\n"], k=rng.randint(1, 30)))
        [file] = files_at(write(text.encode(encoding)))
        blocks = list(input_file.blocks(file, encoding, 30))
        lines = [line.removesuffix("\n") + "\n" for line in io.StringIO(text, newline=None)]
        assert b"".join(block.data for block in blocks).decode() == "".join(lines)
        for data, first, count, _ in blocks:
            assert data.decode() == "".join(lines[first - 1 : first - 1 + count])


def test_bytes_that_are_no_utf_8_are_found_in_any_block(write, small_batches):
    [file] = files_at(write("가,1\n".encode() * 200 + b"\xb0\xa1,1\n"))
    with pytest.raises(WhichEncoding):
        list(input_file.blocks(file, "utf-8", 30))


def test_a_line_is_open_if_the_csv_module_reads_on():
    rng = random.Random(0)
    for _ in range(500):
        lines = ["".join(rng.choices('"",a', k=rng.randint(0, 6))) + "\n" for _ in range(2)]
        reads_on = [len(list(csv.reader([line, "next\n"]))) == 1 for line in lines]
        expected = [at for at, is_open in enumerate(reads_on) if is_open]
        assert open_lines("".join(lines).encode(), ",").tolist() == expected
