import re
import threading

import pytest
from django.test import Client
from django.urls import reverse

from memoryapp.accounts.people import add_member
from memoryapp.llm.local.sources import TINY
from memoryapp.models import Gateway, ModelConnection, Tenant, User
from memoryapp.providers.connections import active_model
from memoryapp.sealing import unseal
from tests.support.chats import Chat
from tests.support.model_server import Answer, ModelServer

KEY = "made-up-key-123"
HTMX = {"HX-Request": "true"}


def post(client, name, /, *arguments, **data):
    return client.post(reverse(name, args=arguments), data, headers=HTMX)


def signed_in(memory):
    client = Client()
    client.force_login(memory.user)
    return client


@pytest.fixture
def saved(owner_client, model_server):
    post(owner_client, "model-connect", "other", url=model_server.url(), key=KEY, model="scripted")
    return ModelConnection.objects.get()


def test_a_saved_model_is_in_use_and_its_key_is_sealed_and_never_shown(owner_client, memory, saved):
    assert active_model(memory).name == "scripted"
    assert KEY not in str(ModelConnection.objects.values().get())
    for url in (reverse("models"), reverse("model-edit", args=[saved.pk])):
        page = owner_client.get(url).text
        assert "scripted" in page
        assert KEY not in page
        assert saved.sealed_key not in page


def test_an_empty_key_field_keeps_the_key_until_it_is_removed(owner_client, saved):
    post(owner_client, "model-edit", saved.pk, url=saved.url, model="other", window=4000)
    saved.refresh_from_db()
    assert (saved.model, saved.window, unseal(saved.sealed_key)) == ("other", 4000, KEY)
    post(owner_client, "model-edit", saved.pk, url=saved.url, model="other", forget_key="on")
    assert ModelConnection.objects.get().sealed_key == ""


@pytest.mark.parametrize("button", [{}, {"test": "yes"}])
def test_a_stored_key_never_goes_to_another_server(owner_client, saved, button):
    with ModelServer() as other:
        response = post(owner_client, "model-edit", saved.pk, url=other.url(), model="scripted", **button)
    assert "Enter the key again" in response.text
    assert other.lookups == other.requests == []


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"model": " "}, "Enter a model"),
        ({"model": "m" * 256}, "255"),
        ({"url": "nowhere"}, "Enter the address"),
        ({"key": "two words"}, "Paste it again"),
        ({"window": "10"}, "between 512"),
        ({"window": "9" * 30}, "between 512"),
    ],
)
def test_a_fault_is_named_and_nothing_is_saved(owner_client, model_server, fields, said):
    fields = {"url": model_server.url(), "model": "scripted", **fields}
    response = post(owner_client, "model-connect", "other", **fields)
    assert said in response.text
    assert fields["url"] in response.text
    assert not ModelConnection.objects.exists()


def test_switching_and_removing(owner_client, memory, model_server, saved):
    model_server.connect(memory, model="second")
    post(owner_client, "model-use", saved.pk)
    assert active_model(memory).name == "scripted"
    post(owner_client, "model-remove", saved.pk)
    assert active_model(memory) is None


def test_a_member_who_is_no_admin_changes_and_calls_nothing(outsider, saved, model_server, settings):
    settings.TEAM_MODE, settings.MODEL_HOSTS = (
        True,
        [model_server.origin.removeprefix("http://"), "huggingface.co"],
    )
    member, before = signed_in(outsider), list(ModelConnection.objects.values())
    for name in ("model-edit", "model-test", "model-use", "model-remove"):
        assert "Only an admin" in post(member, name, saved.pk, url=saved.url, model="x")["HX-Trigger"]
    assert "Only an admin" in post(member, "model-connect", "other", url=saved.url, model="x")["HX-Trigger"]
    assert "Only an admin" in post(member, "model-download", model=TINY.name)["HX-Trigger"]
    assert list(ModelConnection.objects.values()) == before
    assert model_server.requests == []
    assert "admins choose the model" in member.get(reverse("models")).text


def test_another_tenant_s_model_does_not_exist(saved):
    tenant = Tenant.objects.create(name="Other", slug="other")
    stranger = add_member(user=User.objects.create_user("stranger"), tenant=tenant, is_admin=True)
    assert active_model(stranger) is None
    assert post(signed_in(stranger), "model-remove", saved.pk).status_code == 404


@pytest.mark.parametrize("name", ["model-connect", "gateway-new"])
def test_a_team_cannot_save_or_test_an_unlisted_host(owner_client, model_server, settings, name):
    settings.TEAM_MODE = True
    response = post(owner_client, name, "other", url=model_server.url(), name="main", model="m", test="yes")
    assert "MEMORYAPP_MODEL_HOSTS" in response.text
    assert model_server.lookups == []


@pytest.mark.parametrize(
    ("name", "said"), [("a/b", "letters"), ("x" * 41, "letters"), ("Taken", "Choose another")]
)
def test_a_gateway_s_name_fits_an_address_and_is_its_own(owner_client, memory, model_server, name, said):
    memory.gateways.create(name="taken", url=model_server.url())
    assert said in post(owner_client, "gateway-new", "other", name=name, url=model_server.url()).text
    assert Gateway.objects.count() == 1


def test_a_gateway_s_command_reaches_this_home_folder(owner_client, memory, model_server, settings):
    memory.gateways.create(name="work", url=model_server.url())
    page = owner_client.get(reverse("gateways")).text
    assert f"MEMORYAPP_HOME={settings.HOME} " in page
    assert "connect codex --gateway work" in page


def test_a_gateway_and_its_key_stay_private(owner_client, outsider, model_server):
    post(owner_client, "gateway-new", "other", name="private", url=model_server.url(), key=KEY)
    gateway = Gateway.objects.get()
    assert unseal(gateway.sealed_key) == KEY
    assert KEY not in owner_client.get(reverse("gateway-edit", args=[gateway.pk])).text
    assert "private" not in signed_in(outsider).get(reverse("gateways")).text
    assert post(signed_in(outsider), "gateway-remove", gateway.pk).status_code == 404


def test_a_refused_save_keeps_the_list_that_the_test_brought(owner_client, model_server):
    tested = post(owner_client, "model-connect", "other", url=model_server.url(), test="yes").text
    hidden = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]+)"', tested))
    refused = post(owner_client, "model-connect", "other", url=model_server.url(), **hidden).text
    assert "Enter a model" in refused
    assert '<option value="scripted"' in refused


def test_testing_a_silent_model_ends_and_says_so(owner_client, saved, model_server, monkeypatch):
    monkeypatch.setattr("memoryapp.providers.model_setup.TEST_SECONDS", 0.1)
    model_server.script(Answer("Never finished", hold=threading.Event()))
    assert "has not answered in 0.1 seconds" in post(owner_client, "model-test", saved.pk)["HX-Trigger"]


def test_removing_the_model_in_use_points_to_the_others(owner_client, memory, saved):
    post(owner_client, "model-connect", "other", url=saved.url, model="second")
    response = post(owner_client, "model-remove", ModelConnection.objects.get(is_active=True).pk)
    assert "choose Use beside another" in response["HX-Trigger"]
    assert "None of your models is in use" in Chat(memory).say("Hello").remark
