"""Users' text stays text."""

import ast
import re
from pathlib import Path

from recsys.core.errors import RecsysError
from recsys.ui.common.text import markup, plain, without_flags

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


def stand_in(part):
    """A message's own text. Flags that were joined beforehand come in as `{flags}`."""
    if isinstance(part, ast.Constant):
        return str(part.value)
    is_flags = isinstance(part, ast.FormattedValue) and ast.unparse(part.value) == "flags"
    return "--flag" if is_flags else " x"


def test_messages_name_flags_only_in_the_form_that_pages_remove():
    found = []
    for path in ROOT.glob("recsys/**/*.py"):
        if {"cli", "ui"} & set(path.relative_to(ROOT).parts):
            continue
        nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
        skipped = [node.value for node in nodes if isinstance(node, ast.Expr)]  # Docstrings.
        skipped += [part for n in nodes if isinstance(n, ast.JoinedStr) for part in n.values]
        for node in set(nodes) - set(skipped):
            parts = node.values if isinstance(node, ast.JoinedStr) else [node]
            text = "".join(map(stand_in, parts))
            is_command_line = text.startswith(("recsys ", "--"))
            if not is_command_line and re.search(
                r"(?<![\w-])--[a-z]{2}", without_flags(f" {text}")
            ):
                found.append(f"{path.relative_to(ROOT)}:{node.lineno}")
    assert not found
