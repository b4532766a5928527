"""Turns are rows, so they outlive the process that began them."""

import threading

import pytest
from playwright.sync_api import expect

from tests.support.app import App
from tests.support.chat_pages import send, signed_in, thread, wait_for_end
from tests.support.chats import remembers
from tests.support.model_server import Answer

TEA = "I drink green tea"


@pytest.fixture
def app(app, model_server):
    app.env |= model_server.environment()
    return app.start()


def test_a_waiting_turn_survives_a_reload_and_a_restart(browser, app, model_server):
    model_server.script(remembers(TEA), "Noted for good.")
    with signed_in(browser, app) as page:
        page.goto("/chat/")
        send(page, f"Remember that {TEA}")
        allow = page.get_by_role("button", name="Allow once")
        expect(allow).to_be_visible()
        page.reload()
        expect(allow).to_be_visible()
        expect(page.get_by_placeholder("Decide above")).to_be_visible()

        app.restart()
        page.reload()
        allow.click()

        expect(thread(page)).to_contain_text("Noted for good.")
        assert (app.api.get("/notes").json()["count"], len(model_server.requests)) == (1, 2)


def test_another_process_resumes_the_turn(browser, app, model_server):
    model_server.script(remembers(TEA), "Noted for good.")
    with App(app.folder) as other, signed_in(browser, app) as page:
        page.goto("/chat/")
        send(page, f"Remember that {TEA}")
        expect(page.get_by_placeholder("Decide above")).to_be_visible()
        address = page.url
        page.goto("about:blank")
        app.kill()
        other.env = app.env
        other.start()

        page.goto(address.replace(app.url, other.url))
        [proposal] = other.api.get("/proposals").json()["items"]
        other.api.post(f"/proposals/{proposal['id']}/allow").raise_for_status()

        expect(thread(page)).to_contain_text("Noted for good.")
        assert len(model_server.requests) == 2


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_an_answer_that_the_server_left_is_interrupted_and_not_asked_again(
    browser, app, model_server, ending
):
    model_server.script(Answer("Firstly and lastly", hold=threading.Event()), "A whole answer.")
    with signed_in(browser, app) as page:
        page.goto("/chat/")
        send(page, "Tell me")
        expect(thread(page)).to_contain_text("Firstly")

        getattr(app, ending)()
        app.start()

        # After a kill, the lease has to run out first.
        expect(thread(page)).to_contain_text("Interrupted", timeout=60_000)
        expect(thread(page)).to_contain_text("Firstly")
        assert len(model_server.requests) == 1
        page.get_by_role("button", name="Retry").last.click()
        expect(thread(page)).to_contain_text("A whole answer.")
        wait_for_end(page)
        assert "Traceback" not in app.log
