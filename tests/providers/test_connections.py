import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from urllib.parse import urlsplit

import httpx2
import pytest
from django.db import connection
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from memoryapp.background.worker import run_ready_tasks
from memoryapp.errors import Refusal
from memoryapp.llm.local.sources import TINY, models_folder
from memoryapp.llm.types import ErrorKind, Message, ModelError
from memoryapp.models import Download
from memoryapp.providers import model_setup
from memoryapp.providers.connections import active_model, learn_from
from memoryapp.providers.downloads import requeue_abandoned
from memoryapp.providers.fixed_model import check_model_settings
from memoryapp.providers.servers import clean_url, may_call
from tests.support.model_server import NO_TOOLS, OVERFLOW
from tests.support.site import wait_until


def say_hello(memory):
    return active_model(memory).client.complete(messages=[Message("user", "Hello")])


def set_variables(settings, variables):
    for name, value in variables.items():
        setattr(settings, name.removeprefix("MEMORYAPP_"), value)


@pytest.mark.parametrize(
    ("api", "pasted", "stored"),
    [
        ("openai", " HTTP://LocalHost:11434/ ", "http://localhost:11434/v1"),
        ("openai", "https://a.example/api/v1/chat/completions", "https://a.example/api/v1"),
        ("openai", "http://[::1]:8080/v1/", "http://[::1]:8080/v1"),
        ("anthropic", "https://a.example/v1/messages", "https://a.example"),
    ],
)
def test_an_address_is_read_as_people_paste_it(api, pasted, stored):
    assert clean_url(pasted, api=api) == stored


@pytest.mark.parametrize(
    "pasted",
    [
        "",
        "a.example",
        "ftp://a.example",
        "http://me:pw@a.example",
        "http://a.example?k=1",
        "http://a:99999",
        "http://[:]",
        "http://999.1.1.1",
    ],
)
def test_other_addresses_are_refused(pasted):
    with pytest.raises(Refusal, match="Enter the address"):
        clean_url(pasted, api="openai")


@given(st.text("ab.:/@\\#?[]%1 \n", max_size=12))
def test_the_host_that_is_checked_is_the_host_that_is_called(tail):
    try:
        url = clean_url(f"http://a{tail}", api="openai")
    except Refusal:
        return
    assert (httpx2.URL(url).host, httpx2.URL(url).port) == (urlsplit(url).hostname, urlsplit(url).port)


@pytest.mark.parametrize(
    ("url", "allowed"),
    [
        ("https://a.example/v1", True),
        ("https://a.example:443/v1", True),
        ("http://b.example:8000/v1", True),
        ("https://a.example:8000/v1", False),
        ("http://b.example/v1", False),
        ("https://a.example.b.example/v1", False),
    ],
)
def test_a_team_may_call_listed_hosts_on_their_listed_ports(settings, url, allowed):
    settings.TEAM_MODE, settings.MODEL_HOSTS = True, ["A.example", " b.example:8000"]
    assert may_call(url) == allowed


def test_a_host_taken_off_the_list_is_no_longer_called(memory, model_server, settings):
    model_server.connect(memory)
    settings.TEAM_MODE = True
    with pytest.raises(ModelError, match="MEMORYAPP_MODEL_HOSTS"):
        say_hello(memory)
    assert model_server.requests == []


def test_a_key_that_can_no_longer_be_read_asks_for_a_new_one(memory, model_server):
    model_server.connect(memory, sealed_key="sealed under another secret")
    with pytest.raises(ModelError, match="Enter it again"):
        say_hello(memory)


def test_the_window_is_asked_for_once_the_model_has_loaded(transactional_db, memory, model_server):
    model_server.connect(memory, window=None)
    model_server.pages["/api/ps"] = {"models": [{"name": "scripted", "context_length": 4096}]}
    assert active_model(memory).window is None
    say_hello(memory)
    assert active_model(memory).window == 4096


def test_refusals_teach_the_window_and_the_lack_of_tools(memory, model_server):
    model_server.connect(memory, window=None)
    model_server.script(OVERFLOW, NO_TOOLS)
    for kind in (ErrorKind.OVERFLOW, ErrorKind.NO_TOOLS):
        with pytest.raises(ModelError) as caught:
            say_hello(memory)
        assert caught.value.kind == kind
        learn_from(memory, caught.value)
    assert (active_model(memory).window, active_model(memory).supports_tools) == (4096, False)


@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_the_variables_take_the_place_of_the_page_s_choice(memory, model_server, settings, api):
    model_server.connect(memory, model="from-the-page")
    model_server.key = "from-the-variables"
    set_variables(settings, model_server.environment(api, window=5000))
    assert check_model_settings(None) == []
    assert say_hello(memory).text == "OK."
    assert (model_server.requests[0].api, model_server.requests[0].body["model"]) == (api, "scripted")
    assert active_model(memory).window == 5000


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("MODEL_API", "other"),
        ("MODEL_URL", "nowhere"),
        ("MODEL", ""),
        ("MODEL_WINDOW", "8k"),
        ("MODEL_KEY", "a b"),
        ("MODEL_HOSTS", ["https://a.example"]),
    ],
)
def test_a_wrong_variable_is_named(model_server, settings, name, value):
    set_variables(settings, model_server.environment() | {name: value})
    (problem,) = check_model_settings(None)
    assert f"MEMORYAPP_{name}" in problem.msg


def run_downloads(stop=None):
    requeue_abandoned()
    run_ready_tasks(stop or threading.Event(), "downloads")


def test_a_failed_download_leaves_the_model_in_use_and_can_be_retried(
    transactional_db, memory, model_server, hub
):
    model_server.connect(memory)
    model_setup.add_local_model(memory=memory, name="maker/tiny/a.gguf")
    run_downloads()
    assert "403" in Download.objects.get(state="failed").error
    assert active_model(memory).name == "scripted"
    model_setup.add_local_model(memory=memory, name="maker/tiny/a.gguf")
    assert Download.objects.get().state == "queued"


def test_a_download_whose_process_died_is_taken_up_again(transactional_db, memory, hub):
    model_setup.add_local_model(memory=memory, name="maker/tiny/a.gguf")
    Download.objects.update(state="fetching")
    run_downloads()
    assert Download.objects.get().state == "fetching"
    Download.objects.update(updated_at=timezone.now() - timedelta(minutes=1))
    run_downloads()
    assert Download.objects.get().state == "failed"


def test_cancelling_stops_a_stalled_download_and_leaves_nothing(transactional_db, memory, hub):
    def download():
        run_downloads()
        connection.close()

    hub.files["a.gguf"] = b"weights"
    hub.may_send.clear()
    row = model_setup.add_local_model(memory=memory, name="maker/tiny/a.gguf")
    with ThreadPoolExecutor() as pool:
        running = pool.submit(download)
        wait_until(Download.objects.filter(total_bytes=7).exists)
        model_setup.remove_model(memory=memory, row=row)
        running.result(60)
    assert [path.suffix for path in models_folder().iterdir()] in ([], [".lock"])


def test_a_download_cut_off_by_shutdown_is_queued_for_the_next_start(transactional_db, memory, hub):
    def download():
        run_downloads(stop)
        connection.close()

    stop = threading.Event()
    hub.files["a.gguf"] = b"weights"
    hub.may_send.clear()
    model_setup.add_local_model(memory=memory, name="maker/tiny/a.gguf")
    with ThreadPoolExecutor() as pool:
        running = pool.submit(download)
        wait_until(Download.objects.filter(total_bytes=7).exists)
        stop.set()
        running.result(60)
    assert Download.objects.get().state == "queued"
    del hub.files["a.gguf"]
    run_downloads()
    assert Download.objects.get().state == "failed"


@pytest.mark.parametrize("name", ["/models/a.gguf", "maker/tiny"])
def test_a_team_runs_only_the_catalogue(memory, settings, name):
    settings.TEAM_MODE, settings.MODEL_HOSTS = True, ["huggingface.co"]
    with pytest.raises(Refusal, match="listed models"):
        model_setup.add_local_model(memory=memory, name=name)
    assert model_setup.add_local_model(memory=memory, name=TINY.name).download.state == "queued"


@pytest.mark.real_model
def test_a_file_of_one_s_own_is_put_to_use_once_it_has_loaded(transactional_db, memory, tiny_model):
    model_setup.add_local_model(memory=memory, name=str(tiny_model.path))
    assert active_model(memory) is None
    run_downloads()
    model = active_model(memory)
    assert (model.window, model.supports_tools, model.learns) == (8192, False, False)
