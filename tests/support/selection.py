"""Which tests a run takes: the everyday ones, all of them, or those that are repeated on PostgreSQL."""

from pathlib import Path

import pytest

MARKED_BY_FIXTURE = {
    "app": "own_process",
    "browser": "browser",
    "database_url": "own_process",
    "embedder": "real_model",
    "empty_app": "own_process",
    "empty_database_url": "own_process",
    "postgres": "own_process",
    "tiny_model": "real_model",
}
SLOW = {"browser", "own_process", "real_model", "slow"}
# These test wire formats, prompts and markup. The queries behind them are repeated by other tests.
SAME_ON_ANY_DATABASE = (
    "tests/api/gateway/test_add_memory.py",
    "tests/api/gateway/test_passing_through.py",
    "tests/api/gateway/test_refusals.py",
    "tests/chat/test_commands.py",
    "tests/chat/test_requests.py",
    "tests/chat/test_tool_steps.py",
    "tests/formats/",
    "tests/llm/",
    "tests/web/test_body_limit.py",
    "tests/web/test_models_page.py",
    "tests/web/test_shell.py",
    "tests/web/test_text_rendering.py",
)


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="run the slow tests too")
    parser.addoption("--postgres", action="store_true", help="run only what PostgreSQL can change")
    parser.addoption("--long", action="store_true", help="repeat faults many more times")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers(config):
    """A single file is done sooner without workers. Otherwise xdist counts the cores."""
    files = {Path(argument.partition("::")[0]) for argument in config.args}
    return 0 if len(files) == 1 and files.pop().is_file() else None


def markers(item):
    return {marker.name for marker in item.iter_markers()}


def is_everyday(item):
    return "everyday" in markers(item) or not markers(item) & SLOW


def is_repeated_on_postgresql(item):
    if item.nodeid.startswith(SAME_ON_ANY_DATABASE):
        return False
    uses_database = "django_db" in markers(item) or {"db", "transactional_db"} & set(item.fixturenames)
    return uses_database and not markers(item) & {"browser", "own_process", "real_model"}


def rule_for(config):
    if config.option.postgres:
        return is_repeated_on_postgresql
    chose_tests = config.args_source is pytest.Config.ArgsSource.ARGS or config.option.markexpr
    return None if config.option.all or chose_tests else is_everyday


# First, so that -m sees the markers.
@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        for fixture in MARKED_BY_FIXTURE.keys() & item.fixturenames:
            item.add_marker(MARKED_BY_FIXTURE[fixture])
    if is_wanted := rule_for(config):
        config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
        items[:] = filter(is_wanted, items)
