import pytest

from memoryapp.memory.preferences import current_settings
from tests.support.notes import save, text_of
from tests.support.pages import Pages


@pytest.fixture
def pages(owner_client):
    return Pages(owner_client)


def settings_of(memory):
    memory.refresh_from_db()
    return current_settings(memory)


def test_the_page_starts_with_the_defaults(pages):
    reply = pages.get("settings")

    switches = {tag["id"]: tag["aria-checked"] for tag in reply.tags if tag.get("role") == "switch"}
    on = {"enabled": "true", "profile": "true", "learning_enabled": "true"}
    assert switches == {**on, "keep_figures_out": "false", "index_enabled": "true"}
    assert "checked" in reply.element("saves-ask")
    assert [reply.value_of(name) for name in ("recall_limit", "budget")] == ["8", "8000"]
    assert "the embedding model is switched off. Keyword" in reply.text


@pytest.mark.parametrize(
    ("name", "typed", "value"),
    [
        ("enabled", "false", False),
        ("profile", "false", False),
        ("learning_enabled", "false", False),
        ("keep_figures_out", "true", True),
        ("saves", "auto", "auto"),
        ("recall_limit", "0", 0),
        ("budget", " 12,000 ", 12_000),
        ("retention_days", "30", 30),
    ],
)
def test_each_control_changes_its_own_setting_alone(pages, memory, name, typed, value):
    before = settings_of(memory)

    assert pages.post("settings-change", **{name: typed}).toast

    assert settings_of(memory) == before | {name: value}


@pytest.mark.parametrize("typed", ["", "many", "0", "1.5", "1,5", "200001", "9" * 5000])
def test_a_bad_number_is_refused_with_the_range(pages, memory, typed):
    assert pages.post("settings-change", budget=typed).refusal == "Enter a whole number from 1 to 200,000."
    assert settings_of(memory)["budget"] == 8_000


def test_the_budget_cannot_be_lowered_below_what_is_in_use(pages, memory):
    save(memory, text_of(100))

    assert "100 tokens, and the budget is 99" in pages.post("settings-change", budget="99").refusal


def test_a_rule_that_an_admin_enforces_cannot_be_switched_off(pages, memory):
    memory.tenant.enforce_figures_rule = True
    memory.tenant.save()

    assert "disabled" in pages.get("settings").element("keep_figures_out")
    assert "for everyone" in pages.post("settings-change", keep_figures_out="false").refusal
