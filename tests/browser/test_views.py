"""What holds for every view, on a projector's screen."""

import pytest
from playwright.sync_api import expect

import recsys
from recsys.workspace.datasets import add_dataset
from tests.driving import every_view, finish, scrolls_sideways
from tests.logs import frame_of

# Those that Tab must reach. A group of radios, like a list's options, is entered once.
MARK_CONTROLS = """() => {
    const kinds = 'button, input:not([type=file]), textarea, summary, a[href]';
    const inside = '[data-testid=stSidebarUserContent], [data-testid=stMain]';
    window.unreached = new Set([...document.querySelectorAll(inside)]
        .flatMap(part => [...part.querySelectorAll(kinds)])
        .filter(each => each.checkVisibility({visibilityProperty: true}) && !each.disabled)
        .filter(each => !each.closest('[aria-hidden=true], h1, h3, .stElementToolbar, .vega-embed'))
        .filter(each => !each.matches(':is(.stSelectbox, .stMultiSelect, .stNumberInput) button'))
        .map(each => each.closest('[role=radiogroup]') ?? each));
    document.addEventListener('focusin', window.reach ??= ({target}) => {
        unreached.delete(target.closest('[role=radiogroup]') ?? target);
        if (target.shadowRoot) [...target.shadowRoot.querySelectorAll('a, button')].at(-1)?.focus();
    });
    document.querySelector('[data-testid=stSidebarUserContent] input').focus();
    return unreached.size;
}"""


def unreached(page):
    for _ in range(page.evaluate(MARK_CONTROLS) + 40):  # Lists and charts take some more.
        if not page.evaluate("unreached.size"):
            break
        page.keyboard.press("Tab")
    page.evaluate("document.activeElement.blur()")  # Its tooltip might cover the next click.
    return page.evaluate("[...unreached].map(each => each.outerHTML.slice(0, 150))")


@pytest.fixture
def shop(server, monkeypatch):
    monkeypatch.setenv("RECSYS_HOME", str(server.home))
    frame = frame_of(recsys.demo_shop(600))
    frame["item_name"] = "유기농 HANGING HEART T-LIGHT HOLDER WITH A LONG NAME " + frame["aid"]
    return add_dataset("long names", recsys.Reading(), recsys.import_log(frame))


def test_there_are_few_views_and_each_fits_the_width_and_the_keyboard(page, server, shop):
    seen, faults = [], {}
    for view in every_view(page, server, f"dataset={shop}"):
        finish(page)
        expect(page.get_by_text("Scoring the baselines")).to_have_count(0)
        seen.append(view)
        if found := scrolls_sideways(page) + unreached(page):
            faults[view] = found
    assert not faults
    assert len({path for path, _ in seen}) == 7
    assert 7 < len(seen) <= 24
