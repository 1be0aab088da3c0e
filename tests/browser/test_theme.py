from playwright.sync_api import expect

from tests.driving import go_to, settle


def test_a_theme_that_was_chosen_on_one_page_survives_a_refresh_on_another(page, server):
    app = page.get_by_test_id("stApp")
    page.goto(f"{server.url}/data?data=Receipt")
    for theme, next_page in (("Dark", "Shop window"), ("Light", "My data")):
        settle(page)
        page.get_by_test_id("stMainMenuButton").click()
        page.get_by_role("menuitemradio", name=theme).click()
        page.keyboard.press("Escape")
        go_to(page, next_page)
        page.reload()
        settle(page)
        expect(app).to_have_css("color-scheme", theme.lower(), timeout=1000)
