import pytest
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.test import Client
from django.urls import reverse

from config.urls import handler500
from tests.support.notes import save
from tests.support.pages import Reply


def test_the_root_leads_to_the_memory_page(owner_client):
    assert owner_client.get("/").url == "/memory/"


@pytest.mark.parametrize(
    ("name", "section"),
    [("memory", "memory"), ("import", "memory"), ("models", "settings"), ("notes-folder", "settings")],
)
def test_the_navigation_marks_the_section_that_a_page_belongs_to(owner_client, name, section):
    tags = Reply(owner_client.get(reverse(name))).tags

    assert {tag["data-section"] for tag in tags if tag.keys() >= {"data-section", "aria-current"}} == {
        section
    }


def test_the_pulse_reports_this_memory_alone(owner_client, memory, outsider):
    for owner in (memory, outsider):
        owner.proposals.create(agent=owner.agents.create(name="Codex"), action="save", text="Use tabs")
        owner.conversations.create(source="chat", title=f"<b>Chat of {owner.user.username}")
    note = save(memory, "Call me Skipper")

    pulse = owner_client.get("/pulse/").json()

    assert (pulse["revision"], pulse["waiting"]) == (note.revision, 1)
    assert f"&lt;b&gt;Chat of {memory.user.username}" in pulse["sidebar"]
    assert "outsider" not in pulse["sidebar"]


def test_without_htmx_a_change_returns_to_its_page_with_a_message(owner_client):
    def change(referrer):
        return owner_client.post("/settings/change/", {"enabled": "false"}, headers={"Referer": referrer})

    assert change("http://testserver/settings/").url == "http://testserver/settings/"
    assert change("https://elsewhere.example/").url == "/memory/"
    assert 'data-message="success">Memory is off.' in owner_client.get("/settings/").text


def test_error_pages_say_what_to_do(memory, owner_client):
    strict = Client(enforce_csrf_checks=True)
    strict.force_login(memory.user)

    assert "The address may be mistyped" in owner_client.get("/nowhere/").text
    assert "reload the page" in strict.post("/settings/change/").text
    assert "Check the address" in owner_client.get("/memory/", headers={"Host": "elsewhere.example"}).text
    # Django gives these two no request.
    assert "Its log says more" in handler500(HttpRequest()).text
    assert "ask an admin" in render_to_string("403.html")


def test_the_favicon_needs_no_sign_in(client):
    assert client.get("/favicon.ico").url == "/static/icons/favicon.svg"


def test_a_single_user_can_sign_out_and_is_told_the_command_for_this_home(owner_client, settings):
    assert f'action="{reverse("sign-out")}"' in owner_client.get("/memory/").text
    page = owner_client.post(reverse("sign-out"), follow=True).text
    assert f"MEMORYAPP_HOME={settings.HOME} " in page
