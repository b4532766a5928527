"""Which logs may be read, and which of a log's events may be stored."""

from collections.abc import Callable, Iterator
from datetime import datetime
from functools import cache
from itertools import islice

from memoryapp.clients.logs import LogFile
from memoryapp.clients.private_sessions import MARK, carries_mark
from memoryapp.context.admission import is_summary
from memoryapp.context.privacy import opening_of, removed_until, turn_out_private
from memoryapp.context.records import conversation_for, session_key
from memoryapp.errors import Code, Refusal
from memoryapp.formats.sessions.events import Event, Header, Said, Summarised, Titled
from memoryapp.formats.wire.blocks import Block
from memoryapp.models import Conversation, Memory, Project, RecordingGap
from memoryapp.models.transactions import write_transaction

# The project that a folder is in.
ProjectAt = Callable[[str], Project | None]

_OPENING_ITEMS = 200
_PRIVATE = "was private, so its log is not read."


def check_session(memory: Memory, session_id: str, *, name: str, is_named: bool) -> None:
    """Refuse a private or deleted session. Naming a deleted one's own file brings it back."""
    own = session_key(session_id)
    for known in memory.conversations.filter(external_id__in={own, own.partition("/")[0]} - {""}):
        if known.private:
            raise Refusal(Code.FORBIDDEN, f"The session in {name} {_PRIVATE}")
        if known.deleted and not (is_named and known.external_id == own):
            way_back = "To bring it back, add the session's own file by itself."
            raise Refusal(Code.FORBIDDEN, f"You deleted the conversation in {name}. {way_back}")
        if known.deleted:
            with write_transaction():
                known.trails.all().delete()
                memory.conversations.filter(pk=known.pk).update(deleted=False)


def check_history(
    memory: Memory, log_file: LogFile, header: Header, session_id: str, *, name: str, is_private: bool
) -> None:
    """Refuse a session that carries the private mark or comes from a private one, and remember it."""
    parents = memory.conversations.filter(external_id__in=header.parent_ids, private=True)
    if not (is_private or parents.exists() or _has_mark(log_file)):
        return
    with write_transaction():
        turn_out_private(
            conversation_for(
                memory=memory, external_id=session_id, source=Conversation.Source.LOG, client=log_file.format
            )
        )
    raise Refusal(Code.FORBIDDEN, f"The session in {name} {_PRIVATE}")


def check_project(project: Project | None, *, name: str) -> None:
    if project and not project.recording:
        raise Refusal(Code.FORBIDDEN, f"Recording is off for “{project.name}”, so {name} is not read.")


def _has_mark(log_file: LogFile) -> bool:
    marked = [value for item in log_file.items() if MARK in item.text and (value := item.parse())]
    reader = log_file.reader() if marked else None
    events = (event for value in marked if reader for event in reader.read(value))
    return carries_mark(event.block for event in events if isinstance(event, Said))


def inherited_gap(memory: Memory, log_file: LogFile, header: Header) -> datetime | None:
    """Up to when a fork's history repeats what was deleted, withheld or dropped from its parent."""
    parents = memory.conversations.filter(external_id__in=header.parent_ids)
    times = [each.active_at if each.deleted else each.left_out_until for each in parents]
    if memory.conversations.exclude(deleted=False, expired_at=None).exists():
        until = removed_until(memory.pk, opening_of(_first_blocks(log_file)))
        times.append(until if until and (header.started_at or until) <= until else None)
    return max(filter(None, times), default=None)


def _first_blocks(log_file: LogFile) -> list[Block]:
    reader = log_file.reader()
    values = [item.parse() for item in islice(log_file.items(), _OPENING_ITEMS)]
    events = (event for value in values if value for event in reader.read(value))
    return [event.block for event in events if isinstance(event, Said) and not event.thread]


class Stretches:
    """Takes out of a log what was said in a stretch of time that may not be kept. The figures stay."""

    def __init__(self, conversation: Conversation, project_at: ProjectAt, header: Header) -> None:
        self._conversation = conversation
        self._gaps = list(RecordingGap.objects.filter(project__memory=conversation.memory_id))
        is_any_off = self._gaps or conversation.memory.projects.filter(recording=False).exists()
        self._project_at: ProjectAt = cache(project_at) if is_any_off else lambda folder: None
        self._time, self._folder = header.started_at, header.folder
        # The time of the first item that was taken out, after which no summary is kept.
        self.gap_at: datetime | None = None

    def admitted(self, events: list[Event], time: datetime | None, folder: str) -> Iterator[Event]:
        """An item that gives no time or folder has those of the one before it."""
        self._time, self._folder = time or self._time, folder or self._folder
        conversation = self._conversation
        is_unrecorded = self._is_unrecorded()
        if is_unrecorded and any(isinstance(event, Said) for event in events):
            self.gap_at = self.gap_at or self._time or conversation.created_at
        until = conversation.left_out_until
        is_left_out = is_unrecorded or bool(until and (self._time or until) <= until)
        has_gap = conversation.has_gap or self.gap_at is not None
        for event in events:
            if not isinstance(event, Said | Summarised | Titled) or not (
                is_left_out or (has_gap and _repeats_history(event))
            ):
                yield event

    def _is_unrecorded(self) -> bool:
        project, time = self._project_at(self._folder), self._time
        projects = {each.pk: each for each in (self._conversation.project, project) if each}
        # Until the folder had its present project, the switch of whichever had it then counts.
        is_its_own = project is not None and time is not None and project.created_at <= time
        gaps = (
            gap
            for gap in self._gaps
            if gap.project_id in projects or (not is_its_own and gap.holds(self._folder))
        )
        is_off = self._conversation.paused or not all(each.recording for each in projects.values())
        return is_off or any(gap.covers(time) for gap in gaps)


def _repeats_history(event: Said | Summarised | Titled) -> bool:
    if not isinstance(event, Said):
        return True
    return is_summary(event.block) or not event.recorded or bool(event.block.data.get("replayed"))
