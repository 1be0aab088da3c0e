from playwright.sync_api import expect

from tests.driving import go_to


def test_a_theme_that_was_chosen_on_one_page_survives_a_refresh_on_another(page, server):
    app = page.get_by_test_id("stApp")
    page.goto(f"{server.url}/data?data=Receipt&export=Models&recipe=popular")
    page.wait_for_function("window.sharesTheme")
    page.get_by_test_id("stMainMenuButton").click()
    page.get_by_role("menuitemradio", name="Dark").click()
    page.keyboard.press("Escape")
    go_to(page, "Take it away")
    page.reload()
    page.get_by_role("heading", level=1).wait_for()
    expect(app).to_have_css("background-color", "rgb(16, 22, 29)", timeout=5000)
