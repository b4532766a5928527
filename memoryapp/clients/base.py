"""What the rest of the program may ask of a client. Each client overrides what applies to it."""

import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from memoryapp.clients.calls import Session
from memoryapp.clients.files import ClientFile, lacking, read_document
from memoryapp.clients.hooks import Hooks
from memoryapp.clients.loaded_files import LoadedFile
from memoryapp.clients.merging import look_up
from memoryapp.clients.setup import McpAccess, OwnMemory, Setup, Snippet, Switch, snippet_for_any_client
from memoryapp.errors import Refusal
from memoryapp.formats.loose import Json
from memoryapp.formats.sessions.events import Reader
from memoryapp.formats.sessions.items import LogItem, line_items
from memoryapp.formats.wire.blocks import Block


class Client:
    """A program that uses our MCP tools."""

    key: str
    name: str
    # What the user does after `memoryapp connect`.
    next_step: str
    has_hooks = False
    # False where the client is set up in its own screens.
    has_files = True
    # The command that starts it, if it has one.
    program = ""
    # The variables that move its folder, and that give an MCP server the project's folder.
    folder_variable = ""
    project_variable = ""
    # Where an MCP call's `_meta` has the model's tool-use id, and a sub-agent's parent.
    tool_use_keys: tuple[str, ...] = ()
    parent_thread_keys: tuple[str, ...] = ()
    # It cuts an approval form's message to a few lines, and shows more only as fields.
    has_narrow_forms = False
    # The header that names its chat, in a client whose calls are otherwise like anyone's.
    chat_header = ""

    def files(self, setup: Setup) -> list[ClientFile]:
        """What `memoryapp connect` writes."""
        return []

    def by_hand(self, access: McpAccess) -> Snippet:
        """The Agents page's set-up to copy. It gives the tools, without hooks."""
        return snippet_for_any_client(access)

    def is_installed(self, setup: Setup) -> bool:
        folders = {file.path.parent for file in self.files(setup)}
        on_path = self.program and shutil.which(self.program, path=setup.environment.get("PATH", ""))
        return bool(on_path) or any(folder.is_dir() for folder in folders - {setup.user_home})

    def own_memory(self, setup: Setup) -> OwnMemory | None:
        return None

    def hook_switches(self, setup: Setup, folder: Path) -> list[Switch]:
        return []

    def hooks_switched_off(self, setup: Setup, folder: Path) -> str:
        """What keeps hooks from running for a session in `folder`. Empty if nothing does."""
        for name, off, files in self.hook_switches(setup, folder):
            values = ((file, _value(file, name)) for file in files)
            file, value = next((each for each in values if each[1] is not None), (None, None))
            if value is off:
                return (
                    f"{self.name} runs no hooks, because {name} is {str(off).lower()} in {file}. "
                    "Until that is changed, it gets notes only when its model asks."
                )
        return ""

    def hooks_untrusted(self, setup: Setup) -> str:
        """What the user must still do before the client runs new hooks. Empty if nothing."""
        return ""

    def session_of(self, headers: Mapping[str, str], blocks: list[Block]) -> Session | None:
        """None unless the headers show that this client made the gateway call."""
        return None

    def is_background_task(self, blocks: list[Block]) -> bool:
        """Whether a gateway call from no known client reads as one of this client's own tasks."""
        return False


class CodingAgent(Client, ABC):
    """A client that also has hooks and session logs."""

    has_hooks = True
    hooks: Hooks
    # The kinds of gateway that `connect --gateway` can send it through.
    gateway_apis: tuple[str, ...] = ()
    # A private session must run in the process that we start: these arguments see to that, or prevent it.
    runs_alone: tuple[str, ...] = ()
    joins_a_server: tuple[str, ...] = ()
    # The arguments that come before a session's id, to go on with that session.
    resumes_with: tuple[str, ...] = ()
    # It reads its instruction files for every request, and not only as a context opens.
    rereads_files = False
    # For the user: the usual folder of its logs, or the command that makes one.
    log_place: str
    # What the user types to call the skill. Empty where it has none.
    skill_call = ""
    # Its logs leave reasoning out of the output tokens.
    logs_reasoning_apart = False
    # Release 1.1 read its logs without their speeds and further passes.
    had_passes_unread = False
    # Where a sub-agent's session has an id of its own: the tool that starts one, and that id in its result.
    sub_agent_result: tuple[str, str] | None = None

    @abstractmethod
    def log_reader(self, file: IO[bytes]) -> Reader: ...

    def sees_commands(self, setup: Setup) -> bool:
        """Whether its files have it report a shell command before running it."""
        return not any("the PreToolUse hook" in lacking(file) for file in self.files(setup))

    def recognises_line(self, line: Json) -> bool:
        """Whether this line shows that a JSON Lines file is one of its logs."""
        return False

    def recognises_file(self, file: IO[bytes]) -> bool:
        """The same, for a log in any other form."""
        return False

    def log_items(self, file: IO[bytes]) -> Iterator[LogItem]:
        return line_items(file)

    def loaded_files(self, setup: Setup, folder: Path) -> list[LoadedFile]:
        """The instruction files that a session in `folder` surely starts with."""
        return []

    def gives_files_to(self, subagent_kind: str) -> bool:
        """Whether such a sub-agent surely has them too."""
        return True

    def log_folders(self, setup: Setup) -> list[Path]:
        return []

    def is_log_of(self, session_id: str, path: str) -> bool:
        """Whether a hook may name this file as the session's log. A token must get no other file read."""
        return path.endswith(f"{session_id}.jsonl")

    def session_in(self, log: Path) -> str:
        """The session that a file in those folders is named after. Empty for a sub-agent's."""
        return "" if "subagents" in log.parts[-4:] else log.name.partition(".")[0][-36:]

    def subagent_logs(self, log: Path) -> list[Path]:
        return []


def _value(file: Path, name: str) -> Any:
    with suppress(Refusal):
        return look_up(read_document(file), *name.split("."))
    return None
