"""Users' text stays text."""

import ast
from pathlib import Path

from recsys.errors import RecsysError
from recsys.ui.text import markup, plain

ROOT = Path(__file__).parents[2]
READ_MARKDOWN = {
    *("write", "markdown", "caption", "info", "warning", "error", "success", "toast", "title"),
    *("header", "subheader", "metric", "button", "download_button", "popover", "expander"),
    *("selectbox", "multiselect", "slider", "toggle", "radio", "text_input", "dialog"),
}


def test_values_are_escaped_and_the_sentence_is_not():
    name = "![a](http://b)\n# :red[c]"
    shown = markup(t"**{name}** has {0.25:.0%}").replace("\u2060", "")
    assert shown == r"**\!\[a\]\(http\:\/\/b\) \# \:red\[c\]** has 25%"


def test_no_page_hands_an_f_string_to_markdown():
    found = [
        f"{path.relative_to(ROOT)}:{text.lineno}"
        for path in [*ROOT.glob("recsys/ui/**/*.py"), *ROOT.glob("pages/*.py")]
        for call in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(call, ast.Call) and getattr(call.func, "attr", "") in READ_MARKDOWN
        for text in [*call.args[:1], *(k.value for k in call.keywords if k.arg == "help")]
        if isinstance(text, ast.JoinedStr)
    ]
    assert not found


def test_an_error_loses_its_flags_and_a_users_text_does_not():
    text = "Name the values (--positive) first"
    error = RecsysError(text)
    assert plain(error) == markup(t"{error}") == "Name the values first"
    assert "positive" in plain(text)
