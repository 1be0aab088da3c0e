import pandas as pd
import pytest

from recsys.core.errors import RecsysError
from recsys.ingest.tables import read_table

COLUMNS = {"code": ["007", "NA", "b"], "price": ["1,5", None, "3"], "won": ["yes", "no", "no"]}


@pytest.mark.parametrize(
    "text",
    [
        "code;price;won\n007;1,5;yes\nNA;;no\nb;3;no\n",
        "Sales;;\nExported;2024-01-01\n\ncode;price;won\n007;1,5;yes\n;;\nNA;;no\nb;3;no\n",
        pd.DataFrame(COLUMNS).to_csv(),
    ],
)
def test_a_table_with_unknown_names_is_read_as_text(text, write):
    assert read_table(write(text)).to_pydict() == COLUMNS


def test_tables_of_words_or_of_one_column_keep_every_row(write):
    assert read_table(write("a,b\nx,\ny,z\n")).to_pydict() == {"a": ["x", "y"], "b": [None, "z"]}
    assert read_table(write("a\nx\n2\n")).to_pydict() == {"a": ["x", "2"]}


def test_a_frames_numbers_and_flags_become_text():
    frame = pd.DataFrame({"a": [1.0, None, 0.25], "b": [True, False, True]})
    assert read_table(frame).to_pydict() == {
        "a": ["1", None, "0.25"],
        "b": ["true", "false", "true"],
    }


def test_a_broken_line_is_an_error(write):
    with pytest.raises(RecsysError, match=r"Line 4 .*wrong number of cells"):
        read_table(write("a,b\n1,2\n3,4\n5\n"))
