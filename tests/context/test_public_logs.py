"""Other people's real logs, against figures worked out independently of this reader."""

import json

import pytest

from memoryapp.context.figures import context_report
from memoryapp.context.logs.report import log_report
from memoryapp.conversations.session_logs import add_session_log
from tests.support.data import shared_data

FOLDER = shared_data("sessions")
EXPECTED = json.loads((FOLDER / "expected.json").read_text())["files"]
FIGURES = ["calls", "peak", "last", "occupancy", "output_tokens"]
MAIN_FIGURES = [*FIGURES, "context_window", "compactions", "models"]


def only(report, names):
    return {name: report[name] for name in names}


@pytest.mark.parametrize("name", EXPECTED)
def test_a_log_gives_its_expected_figures(memory, name):
    report, expected = log_report(add_session_log(memory=memory, source=FOLDER / name)), EXPECTED[name]
    assert only(report, [*MAIN_FIGURES, "format"]) == only(expected, [*MAIN_FIGURES, "format"])
    assert report["reasoning_tokens"] == expected.get("reasoning_tokens")
    assert (report["microcompactions"], report["problems"]) == (expected.get("microcompactions", []), [])
    for purpose, key in {"subagent": "sidechain", "replayed": "replayed_from_parent"}.items():
        if expected.get(key, {}).get("calls"):
            assert only(report["apart"][purpose], FIGURES) == expected[key]
        else:
            assert purpose not in report["apart"]


def test_logs_keep_their_figures_beside_each_other_and_when_read_twice(memory):
    for name in [*EXPECTED, *EXPECTED]:
        conversation = add_session_log(memory=memory, source=FOLDER / name).conversation
        assert only(context_report(conversation), MAIN_FIGURES) == only(EXPECTED[name], MAIN_FIGURES)
    assert memory.conversations.count() == len(EXPECTED)


@pytest.mark.parametrize("name", EXPECTED)
def test_growth_explains_the_last_call(memory, name):
    report = log_report(add_session_log(memory=memory, source=FOLDER / name))
    growth = report["growth"]
    assert (
        growth["at_start"] + growth["measured"] + growth["unexplained"] - growth["cleared"] == report["last"]
    )
    assert growth["unexplained"] <= report["last"] / 10
