"""What a session's client has loaded by itself, and so need not be sent.

The files are read when the client reads them, since a later edit or `cd` changes nothing that it has.
"""

from pathlib import Path

from django.conf import settings

from memoryapp.api.hooks.reports import Report
from memoryapp.api.hooks.sessions import save_soon
from memoryapp.clients.loaded_files import folders_down_to
from memoryapp.clients.setup import setup_here
from memoryapp.clients.table import coding_agents
from memoryapp.errors import Refusal
from memoryapp.formats.fingerprints import fingerprint
from memoryapp.text import storable


def instruction_files_of(report: Report) -> dict[str, str]:
    """Each file's fingerprint, by its name."""
    event, session, client = report.event, report.session, coding_agents()[report.client]
    if event.subagent_id and not client.gives_files_to(event.subagent_kind):
        return {}
    known: dict[str, str] | None = session.instruction_files
    if known is not None and event.name != ("UserPromptSubmit" if client.rereads_files else "SessionStart"):
        return known
    files = _read(report)
    if known is not None and event.cause in ("compact", "clear"):
        # It reloads the files of the folder where it began, and the event names the one where it is now.
        is_home = report.caller.project == report.conversation.project
        files = {name: files[name] for name in known if name in files and is_home}
    if files != known:
        session.instruction_files = files
        save_soon(session, instruction_files=files)
    return files


def _read(report: Report) -> dict[str, str]:
    client, setup, event = coding_agents()[report.client], setup_here(report.client), report.event
    folder = Path(event.folder)
    try:
        if settings.TEAM_MODE or report.is_remote or not (folder.is_absolute() and folder.is_dir()):
            return {}
        files, top = client.loaded_files(setup, folder), folders_down_to(folder)[0]
    except (OSError, ValueError, Refusal):
        return {}
    # A log elsewhere shows that the client's own folder is not the one that we would guess.
    if event.log_path and not any(map(Path(event.log_path).is_relative_to, client.log_folders(setup))):
        files = [file for file in files if not file.is_personal]
    return {storable(file.name_from(top)): fingerprint(file.text) for file in files}
