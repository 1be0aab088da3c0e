"""Keep the chosen theme through a refresh.

Streamlit stores it under the path at which the tab was opened, and a refresh on another page
would look for it under that page's path.
"""

import json
from collections.abc import Iterable

import streamlit as st

_SHARE = r"""<script>window.sharesTheme ||= (pages => {
  const store = Storage.prototype.setItem;
  const root = location.pathname.replace(new RegExp(`/(${pages.join("|")})?/?$`), "");
  Storage.prototype.setItem = function (key, value) {
    const [, start, end] = /^(stActiveTheme-).*(-v\d+)$/.exec(key) ?? [];
    const paths = start ? [root, `${root}/`, ...pages.map(page => `${root}/${page}`)] : [];
    for (const path of paths) store.call(this, start + path + end, value);
    store.call(this, key, value);
  };
  return true;
})(PAGES)</script>"""


def share_theme(pages: Iterable[str]) -> None:
    """Have the browser store a choice under the path of each of these pages."""
    st.html(_SHARE.replace("PAGES", json.dumps(list(pages))), unsafe_allow_javascript=True)
