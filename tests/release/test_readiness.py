import re
import shlex
import subprocess
import sys

import pytest
from django.core.management import call_command

from tests.release.interface import commands, variables
from tests.support.data import ROOT

DOCS = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_no_migration_is_missing(db):
    call_command("makemigrations", check=True, dry_run=True, verbosity=0)


def test_djangos_deployment_checks_pass(app):
    env = app.env | {"MEMORYAPP_MODE": "team", "MEMORYAPP_PUBLIC_URL": "https://memory.example.test"}
    command = [sys.executable, ROOT / "manage.py", "check", "--deploy", "--fail-level", "WARNING"]

    done = subprocess.run(command, env=env, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr


def test_every_variable_and_command_is_documented():
    text = (ROOT / "docs/configuration.md").read_text()
    names = [f"MEMORYAPP_{name}" for name in variables()] + [
        name for name, _ in commands() if name.count(" ") == 1
    ]

    assert [name for name in names if not re.search(rf"\b{name}\b", text)] == []


@pytest.mark.parametrize("page", DOCS, ids=lambda page: page.name)
def test_the_docs_name_only_commands_flags_and_pages_that_exist(page):
    known, text = dict(commands()), page.read_text()
    for line in re.findall(r"(?:^|[|(] ?)(memoryapp [a-z][^#|\\\n)]*)", _code_in(text), re.MULTILINE):
        words = shlex.split(line)
        command = known.get(" ".join(words[:3])) or known[" ".join(words[:2])]
        flags = {"--help", *(flag for each in command.params for flag in each.opts + each.secondary_opts)}
        assert {word.strip("[]") for word in words if word.lstrip("[").startswith("--")} <= flags, line
    for link, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / link if link else page
        assert target.exists(), link
        assert not heading or heading in _anchors_in(target.read_text()), f"{link}#{heading}"


def _anchors_in(markdown):
    headings = re.findall(r"^#+ (.+)", markdown, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def _code_in(markdown):
    blocks = re.findall(r"```sh\n(.*?)```", markdown, re.DOTALL)
    return "\n".join([*blocks, *re.findall(r"`(memoryapp [^`:\n]+)`", markdown)])
