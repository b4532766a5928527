"""Reading a session log into its conversation. A log that has grown is read on from where it ended."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import IO

from django.db.models import F
from django.utils import timezone

from memoryapp import limits
from memoryapp.clients.logs import DOWNLOAD, LogFile, open_log
from memoryapp.context.admission import withhold_until
from memoryapp.context.logs.admission import (
    ProjectAt,
    Stretches,
    check_history,
    check_project,
    check_session,
    inherited_gap,
)
from memoryapp.context.logs.bookmarks import Bookmark, Place
from memoryapp.context.logs.calls import renumber_by_time
from memoryapp.context.logs.problems import Problems
from memoryapp.context.logs.restoring import restore_download
from memoryapp.context.logs.writing import LogWriter, Step, prepare
from memoryapp.context.merging import seen
from memoryapp.context.records import NAME_LENGTH, claim, conversation_for
from memoryapp.errors import Code, Refusal
from memoryapp.formats.loose import Json
from memoryapp.formats.private import without_private
from memoryapp.formats.sessions.events import Event, Header, Reader, Titled, Unreadable, unknown
from memoryapp.formats.sessions.items import LogItem
from memoryapp.formats.wire.blocks import digest
from memoryapp.models import Conversation, Memory, SessionLog, Way
from memoryapp.models.transactions import write_transaction
from memoryapp.text import storable, storable_json

# A batch is one transaction: short enough that other writers hardly wait.
BATCH_LENGTH = 2_000_000
BATCH_STEPS = 1_000
# Part of each log's digest. Change it when the readers find more, so that a known log is read from its start.
READING = b"2"

Progress = Callable[[int], object]


@dataclass(frozen=True)
class Imported:
    conversation: Conversation
    format: str
    new_calls: int
    new_items: int
    problems: Problems = field(default_factory=Problems)


@dataclass(frozen=True)
class Origin:
    """Where a log comes from."""

    name: str
    project_at: ProjectAt
    # The user chose this very file, and not a folder that holds it.
    is_named: bool = False
    # Whether it has the private mark, or a log that it descends from has.
    is_private: Callable[[], bool] = lambda: False
    bookmark: Bookmark | None = None


def import_log(
    *,
    memory: Memory,
    file: IO[bytes],
    origin: Origin,
    conversation: Conversation | None,
    on_progress: Progress | None,
) -> Imported:
    name = origin.name
    log_file, place = origin.bookmark.open(file, name) if origin.bookmark else (open_log(file, name), None)
    if log_file.format == DOWNLOAD:
        if conversation:
            raise Refusal(Code.INVALID, f"{name} is a download from the inspector, not an agent's log.")
        restored, calls, rows, problems = restore_download(
            memory, log_file, name, is_named=origin.is_named, project_at=origin.project_at
        )
        return Imported(restored, DOWNLOAD, calls, rows, problems)
    reader = place.reader if place else log_file.reader()
    # What lies before the place has been searched for the mark, and the new lines will be.
    is_private = not place and origin.is_private()
    admitted = _admitted_conversation(memory, log_file, reader.header, origin, conversation, is_private)
    while True:
        try:
            return _Reading(admitted, log_file, reader, origin, on_progress, place).run()
        except _Overtaken:
            if place:
                return import_log(
                    memory=memory,
                    file=file,
                    origin=origin,
                    conversation=conversation,
                    on_progress=on_progress,
                )
            reader = log_file.reader()


def _admitted_conversation(
    memory: Memory,
    log_file: LogFile,
    header: Header,
    origin: Origin,
    given: Conversation | None,
    is_private: bool,
) -> Conversation:
    session_id = given.external_id if given else header.session_id
    session_id = session_id or digest(*(each.text for each in islice(log_file.items(), 2)))
    project = origin.project_at(header.folder)
    check_project(project, name=origin.name)
    check_session(memory, session_id, name=origin.name, is_named=origin.is_named)
    check_history(memory, log_file, header, session_id, name=origin.name, is_private=is_private)
    if given:
        conversation = given
        conversation.refresh_from_db()
    else:
        conversation = conversation_for(
            memory=memory,
            external_id=session_id,
            source=Conversation.Source.LOG,
            client=log_file.format,
            project=project,
        )
    check_project(conversation.project, name=origin.name)
    is_first = not SessionLog.objects.filter(conversation=conversation).exists()
    if is_first and (until := inherited_gap(memory, log_file, header)):
        with write_transaction():
            withhold_until(conversation, until)
    return conversation


class _Overtaken(Exception):
    """Another process has read on in the same log."""


class _Reading:
    def __init__(
        self,
        conversation: Conversation,
        log_file: LogFile,
        reader: Reader,
        origin: Origin,
        progress: Progress | None,
        place: Place | None,
    ) -> None:
        self.conversation, self.log_file, self.reader, self.progress = (
            conversation,
            log_file,
            reader,
            progress,
        )
        with write_transaction():
            self.log, self.is_first = SessionLog.objects.get_or_create(conversation=conversation)
        self.log.file_name = origin.name[:NAME_LENGTH]
        self.log.folder = storable(reader.header.folder)[: limits.PATH_LENGTH]
        self.stored_digest = self.log.digest
        self.hash = place.hash if place else hashlib.sha256(READING)
        self.bookmark, self.line = origin.bookmark, place.line if place else 0
        self.items = self._items_after(place) if place else self._unread_items()
        self.reader.state = self.log.state.get("reader", reader.state)
        self.problems = Problems(self.log.problems, self.log.problem_count)
        started_at = reader.header.started_at or timezone.now()
        self.stretches = Stretches(conversation, origin.project_at, reader.header)
        self.writer = LogWriter(conversation, self.log.state.get("writer", {}), started_at)

    def run(self) -> Imported:
        read_before, length = self.log.entry_count, 0
        steps: list[Step] = []
        unfinished = None
        for item in self.items:
            value = None if item.fault else item.parse()
            if value is None and not item.is_closed:
                unfinished = item
                break
            steps += self._steps(item, value)
            length += len(item.text)
            if length >= BATCH_LENGTH or len(steps) >= BATCH_STEPS:
                self._save(steps, min(99, self.log_file.percent_read))
                steps, length = [], 0
        if self.stretches.gap_at is None:
            steps.append(Step(Titled(self.reader.header.title), None, []))
        self._save(steps, 100, unfinished)
        if self.bookmark and self.reader.header.session_id:
            self.bookmark.place = Place(self.log_file.format, self.reader, self.hash, self.line)
        return Imported(
            self.conversation,
            self.log_file.format,
            self.writer.calls.added,
            self.log.entry_count - read_before,
            self._problems_with(unfinished),
        )

    def _items_after(self, place: Place) -> Iterator[LogItem]:
        if self.hash.hexdigest() != self.log.digest:
            raise _Overtaken
        return (item._replace(line=place.line + item.line) for item in self.log_file.items())

    def _unread_items(self) -> Iterator[LogItem]:
        items = self.log_file.items()
        for item in islice(items, self.log.entry_count):
            self._count_in(item)
        if self.log.entry_count and self.hash.hexdigest() == self.log.digest:
            return items
        del items
        self.hash = hashlib.sha256(READING)
        self.log.entry_count, self.log.state, self.log.problems, self.log.problem_count = 0, {}, [], 0
        return self.log_file.items()

    def _count_in(self, item: LogItem) -> None:
        self.line = item.line
        self.hash.update(item.text.encode(errors="replace"))

    def _steps(self, item: LogItem, value: Json | None) -> list[Step]:
        self._count_in(item)
        self.log.entry_count += 1
        events: list[Event]
        try:
            events = self.reader.read(value) if value is not None else []
        except RecursionError:
            value = None
        if value is None:
            events = unknown(without_private(item.text), item.fault or "Not a complete JSON object")
        time = self.reader.time_of(value or {})
        for event in events:
            if isinstance(event, Unreadable):
                self.problems.add(item.line, event.reason)
        kept = enumerate(self.stretches.admitted(events, time, self.reader.folder_of(value or {})))
        return [prepare(event, time, f"{self.log.entry_count}.{position}") for position, event in kept]

    def _problems_with(self, unfinished: LogItem | None) -> Problems:
        problems = Problems(list(self.problems.first), self.problems.count)
        if unfinished:
            problems.add(unfinished.line, "Cut short; it may still be being written")
        return problems

    def _save(self, steps: list[Step], percent: int, unfinished: LogItem | None = None) -> None:
        conversation, log = self.conversation, self.log
        with write_transaction():
            claim(conversation, is_activity=False)
            if not SessionLog.objects.filter(pk=log.pk, digest=self.stored_digest).exists():
                raise _Overtaken
            if not log.state:
                _forget_earlier_copy(conversation)
            self.writer.write(steps)
            if self.stretches.gap_at:
                withhold_until(conversation, self.stretches.gap_at)
            if percent == 100 and self.writer.calls.is_disordered:
                renumber_by_time(conversation)
            self._date_conversation()
            log.digest = self.stored_digest = self.hash.hexdigest()
            log.state = storable_json({"reader": self.reader.state, "writer": self.writer.state})
            log.problems, log.problem_count = self.problems.first, self.problems.count
            log.unfinished_line = unfinished.line if unfinished else None
            log.percent_read = percent
            log.save()
        if self.progress:
            self.progress(percent)

    def _date_conversation(self) -> None:
        """An old log takes its place in the list by its own times."""
        rows = Conversation.objects.filter(pk=self.conversation.pk)
        active_at = min(self.writer.clock, timezone.now())
        if self.is_first and self.conversation.source == Conversation.Source.LOG:
            rows.update(active_at=active_at, created_at=self.reader.header.started_at or active_at)
        else:
            rows.filter(active_at__lt=active_at).update(active_at=active_at)


def _forget_earlier_copy(conversation: Conversation) -> None:
    """Reading starts over. What an earlier copy gave stays, and is matched like another way's."""
    ways = F("seen_by").bitand(~Way.LOG.value).bitor(Way.EARLIER_LOG.value)
    seen(conversation.records.all(), Way.LOG).update(seen_by=ways)
    seen(conversation.calls.all(), Way.LOG).update(seen_by=ways)
    seen(conversation.compactions.all(), Way.LOG).update(seen_by=ways)
