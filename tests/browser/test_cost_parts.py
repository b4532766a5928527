from playwright.sync_api import expect

from tests.context.test_billing import ADVISED, OPUS, PLAIN, SONNET, logged
from tests.support.browser import assert_accessible
from tests.support.logs import Claude, add_log


def test_the_cost_opens_to_its_parts(page, site, memory):
    log = [Claude.user("Plan it"), logged(OPUS, PLAIN | {"speed": "fast"}, "a"), logged(SONNET, ADVISED, "b")]
    conversation = add_log(memory, log).conversation
    page.goto(f"/inspector/{conversation.pk}/")
    for parts, text in (("#cost-parts", f"{OPUS}, fast"), ("#call-cost-parts", "50,000")):
        page.locator(f"{parts} summary").click()
        expect(page.locator(parts).get_by_role("row").filter(has_text=text).first).to_be_visible()
    assert_accessible(page)
