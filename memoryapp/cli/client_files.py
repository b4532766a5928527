"""Shows and writes changes to a client's files, and keeps the record that `--remove` works from."""

import difflib
import json
import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from itertools import count, takewhile
from pathlib import Path

import click

from memoryapp.cli import connection, terminal
from memoryapp.clients.files import FileChange
from memoryapp.clients.merging import Addition, look_up
from memoryapp.clients.program import SERVER_NAME
from memoryapp.clients.setup import Route
from memoryapp.errors import Code, Refusal
from memoryapp.formats.learning import SKILL
from memoryapp.home import make_home_folder, write_private

_TOKEN = re.compile(r"mapp_[\w-]{20,}")
_GATEWAY_URL = re.compile(r"https?://\S+/gateway/[^/]+")
_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


class Stored:
    """One client's files in the home folder."""

    def __init__(self, client: str) -> None:
        self.settings = connection.stored_settings(client)
        self._settings_file = connection.settings_file(client)
        self._record_file = self._settings_file.with_suffix(".json")

    def additions(self, path: Path) -> list[Addition]:
        """A lost or damaged record costs only the values that a gateway replaced; backups hold those."""
        try:
            return [Addition.from_json(each) for each in json.loads(self._record_file.read_text())[str(path)]]
        except (OSError, ValueError, KeyError, TypeError):
            return []

    def route(self, paths: Iterable[Path]) -> Route | None:
        """The gateway that the client was set up to send its model calls through."""
        for setting in (addition.setting for path in paths for addition in self.additions(path)):
            address = look_up(setting.value, "base_url") or setting.value
            if isinstance(address, str) and (url := _GATEWAY_URL.match(address)):
                provider = setting.keys[1] if setting.keys[0] == "provider" else ""
                return Route(url[0], self.settings.get(connection.TOKEN, ""), provider)
        return None

    def options(self, paths: Iterable[Path]) -> list[str]:
        """What `connect` was given, as far as it must be given again."""
        route = self.route(paths)
        given = {
            "--url": self.settings.get(connection.SERVER_URL),
            "--gateway": route and route.url.rpartition("/")[2],
            "--provider": route and route.provider,
        }
        return [f"{flag} {value}" for flag, value in given.items() if value]

    def program(self, paths: Iterable[Path]) -> Path | None:
        """The memoryapp command that the client was set up to run."""
        settings = (addition.setting for path in paths for addition in self.additions(path))
        commands = [look_up(each.value, "command") for each in settings if each.keys[-1] == SERVER_NAME]
        return next((Path(each if isinstance(each, str) else each[0]) for each in commands if each), None)

    def save(self, settings: Mapping[str, str], changes: Sequence[FileChange]) -> None:
        (make_home_folder() / connection.FOLDER).mkdir(mode=0o700, exist_ok=True)
        write_private(self._settings_file, "".join(f"{name}={value}\n" for name, value in settings.items()))
        record = {str(change.path): [asdict(each) for each in change.additions] for change in changes}
        write_private(self._record_file, json.dumps(record, indent=2))

    def delete(self) -> None:
        self._settings_file.unlink(missing_ok=True)
        self._record_file.unlink(missing_ok=True)


def show(change: FileChange) -> None:
    verb = "Create" if change.before is None else "Delete" if change.after is None else "Change"
    terminal.show((f"{verb} {change.path}", {"bold": True}))
    before, after = ((text or "").splitlines() for text in (change.before, change.after))
    for line in list(difflib.unified_diff(before, after, n=1, lineterm=""))[2:]:
        terminal.show(("  " + _TOKEN.sub("mapp_…", line), {"fg": _COLOURS.get(line[0])}))
    click.echo()


def write(changes: Sequence[FileChange]) -> list[Path]:
    """Make all the changes or none. Gives the backups."""
    backups: list[Path] = []
    done: list[FileChange] = []
    for change in changes:
        try:
            if change.before is not None and not change.is_all_ours:
                backups.append(next(name for name in _backup_names(change.path) if not name.exists()))
                write_private(backups[-1], change.before)
            _replace(change.path, change.after)
        except OSError as error:
            for earlier in done:
                _replace(earlier.path, earlier.before)
            message = f"Nothing was changed, because {change.path} can't be written: {error.strerror}."
            raise Refusal(Code.UNAVAILABLE, message) from error
        done.append(change)
    return backups


def _backup_names(path: Path) -> Iterator[Path]:
    stem = f"{path.name}.{time.strftime('%Y%m%d-%H%M%S')}"
    return (path.with_name(f"{stem}{f'-{number}' if number else ''}.bak") for number in count())


def _replace(path: Path, text: str | None) -> None:
    if text is None and not path.is_symlink():
        path.unlink(missing_ok=True)
        # A skill is a folder, which goes once it is empty.
        for folder in takewhile(lambda each: SKILL in each.parts[-2:], path.parents):
            with suppress(OSError):
                folder.rmdir()
        return
    # A link into a dotfiles repository stays a link.
    target = path.resolve()
    text = ("{}\n" if path.suffix == ".json" else "") if text is None else text
    target.parent.mkdir(parents=True, exist_ok=True)
    mode = target.stat().st_mode if target.exists() else None
    write_private(target, text)
    if mode and not _TOKEN.search(text):
        target.chmod(mode)
