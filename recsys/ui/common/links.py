"""State that lives in the page's address, so that a refresh or a shared link restores it."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NoReturn

import streamlit as st

from recsys.core.errors import RecsysError
from recsys.core.settings import Settings
from recsys.ui.common.text import markup, toast_errors

CHOSEN_IN_A_DATASET = (
    "item",
    "items",
    "report",
    "session",
    "held_out",
    "customer",
    "typed",
    "basket",
    "support",
    "split",
    "sets",
)
_KEYS = {
    *CHOSEN_IN_A_DATASET,
    *("dataset", "recipe", "settings", "waiting", "goal"),
    *("data", "draft", "zone", "conversion"),
    *("products", "size", "cost"),
    *("neighbours", "matrix", "sort", "by"),
    *("recommendations", "from", "list", "for", "source", "list_rule"),
    *("customer_list", "weights"),
    *("fm", "fm_table", "fm_view", "fm_weights", "fm_study", "fm_field", "fm_item", "fm_user"),
    *("fm_row", "search"),
    *("experiments", "run", "run_a", "run_b", "of", "side", "the", "sweep", "tuning"),
    *("closer", "slice", "folds"),
    *("export", "lists_for", "lists", "length", "as"),
}
"""Every name in the address, page by page. Users keep links, so none may change its meaning."""


def open_link() -> None:
    """Read the address when a session starts. Write it back after that: a page switch clears it."""
    state = st.session_state.setdefault("link", st.query_params.to_dict())
    if st.query_params.to_dict() != state:
        st.query_params.from_dict(state)


def get(name: str, default: str = "") -> str:
    return _state().get(_declared(name), default)


def is_name(name: str) -> bool:
    return name in _KEYS


def put(**values: str | None) -> None:
    """Set some names. None or empty text removes one."""
    state = _state()
    state.update({_declared(name): value or "" for name, value in values.items()})
    for name in [name for name, value in state.items() if not value]:
        del state[name]
    open_link()


def go(page: str, **values: str | None) -> NoReturn:
    """Go to a script in `pages/`, with some names set."""
    put(**values)
    st.switch_page(st.session_state["pages"][page])


def encoded(value: Any) -> str:
    """JSON, as short as an address wants it. An empty table takes no room."""
    return "" if value == {} else json.dumps(value, separators=(",", ":"))


def table(name: str) -> dict[str, Any]:
    """What `encoded` made of a table."""
    try:
        return dict(json.loads(get(name)))
    except ValueError, TypeError, RecursionError:  # Nothing is there, or the link is damaged.
        return {}


@dataclass(frozen=True)
class UrlSettings[Value: Settings]:
    """Settings in the address, as their differences from a default."""

    name: str
    default: Callable[[], Value]

    def get(self) -> Value:
        try:
            value: Value = with_changes(self.default(), get(self.name))
        except (ValueError, RecursionError, RecsysError) as error:
            st.toast(markup(t"The link's settings could not be used. {error}"))
            self.reset()
            return self.default()
        return value

    def set(self, value: Value) -> None:
        changes = _changes(self.default().model_dump(mode="json"), value.model_dump(mode="json"))
        put(**{self.name: encoded(changes)})

    def change(self, path: str, value: Any) -> None:
        """Set the value at a dotted path, or tell the user why not."""
        with toast_errors():
            self.set(self.get().replace_at(path, value))

    def reset(self) -> None:
        put(**{self.name: None})


def _declared(name: str) -> str:
    assert name in _KEYS, f"Declare '{name}' among the address's keys."
    return name


def _state() -> dict[str, str]:
    if "link" not in st.session_state:  # A page run on its own would get round the password.
        st.error("Start Recsys Explorer with `recsys app` or `streamlit run app.py`.")
        st.stop()
    state: dict[str, str] = st.session_state["link"]
    return state


def _changes(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: _changes(old[name], value) if _are_tables(old.get(name), value) else value
        for name, value in new.items()
        if value != old.get(name)
    }


def _merged(old: Any, changes: Any) -> Any:
    if not _are_tables(old, changes):
        return changes
    return old | {name: _merged(old.get(name), value) for name, value in changes.items()}


def _are_tables(*values: object) -> bool:
    return all(isinstance(value, dict) for value in values)


@lru_cache(256)
def with_changes(default: Settings, text: str) -> Any:
    """Settings from their differences, as JSON."""
    return default.model_validate(
        _merged(default.model_dump(mode="json"), json.loads(text or "{}"))
    )
