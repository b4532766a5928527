"""Reads what the user hands over: one file, several, a folder, or an archive of them."""

import gzip
import io
import lzma
import os
import posixpath
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import tzinfo
from fnmatch import fnmatch
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from memoryapp.errors import Code, Refusal
from memoryapp.formats.memories import auto_memory
from memoryapp.formats.memories.dates import days_in
from memoryapp.formats.memories.detection import read_file
from memoryapp.formats.memories.entries import FILE_BYTES, MEGABYTE, Reading, too_large, unreadable
from memoryapp.formats.memories.finishing import finish
from memoryapp.formats.memories.instruction_files import instruction_files, patterns_for, repository_of
from memoryapp.formats.memories.markdown import POINTER, names_a_file
from memoryapp.text import fold, shorten

ARCHIVE_BYTES = 1024 * MEGABYTE
UNPACKED_BYTES = 256 * MEGABYTE
MAX_FILES = 50_000
MAX_ARCHIVE_DEPTH = 3
ONLY_INSTRUCTIONS = (
    "This is a repository, so only its instructions for agents were read. Name any other file or folder."
)
MAX_IMPORT_DEPTH = 5

_CLUTTER = {".git", "__MACOSX", ".DS_Store", "Thumbs.db", ".obsidian", ".trash", "node_modules", ".memoryapp"}
_NOT_NOTES = "It is not named like a file of notes. To import it anyway, choose it alone."
_PROSE_FORMATS = ("text", "markdown")
_PROSE_ENDINGS = {
    "windsurfrules",
    "txt",
    "text",
    "md",
    "markdown",
    "mdc",
    "rst",
    "org",
    "adoc",
    "cursorrules",
    "gz",
    "zip",
}
_OFFICE_MARKS = {"[Content_Types].xml", "mimetype"}
_CHATGPT_FILES = {"chat.html", "user.json", "message_feedback.json"}
_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, ValueError, RuntimeError)


@dataclass(frozen=True)
class Source:
    name: str
    open: Callable[[], IO[bytes]]
    # As far as it is known before reading.
    size: int = 0


def read_bytes(data: bytes, name: str = "", *, zone: tzinfo) -> Reading:
    return read_sources([Source(name, partial(io.BytesIO, data), len(data))], zone=zone)


def read_path(path: Path, *, zone: tzinfo) -> Reading:
    """A file or a folder on this computer, with the files that its documents import by @."""
    # A file that is a link belongs where it stands, and not where it leads.
    path = path.resolve() if path.is_dir() else path.parent.resolve() / path.name
    folder = path if path.is_dir() else path.parent
    checkout = repository_of(folder)
    instructions = list(instruction_files(path)) if path == checkout else []
    reader = _DiskReader(checkout, top=checkout or folder)
    with days_in(zone):
        if path == folder:
            files = instructions or _files_under(folder)
            reading = reader.many((_file_at(file, file.stat().st_size) for file in files), depth=0)
        else:
            reading = _not_empty(reader.one(_file_at(path), depth=0))
    if instructions:
        reading.warn(ONLY_INSTRUCTIONS)
    return finish(reading)


def read_sources(sources: list[Source], *, zone: tzinfo) -> Reading:
    reader = _Reader()
    with days_in(zone):
        reading = reader.one(sources[0], depth=0) if len(sources) == 1 else reader.many(sources, depth=0)
    if len(sources) > 1:
        top = posixpath.commonpath([f"/{source.name.lstrip('/')}" for source in sources]).lstrip("/")
        for entry in reading.entries:
            entry.paths = entry.paths or patterns_for(entry.file.removeprefix(top).lstrip("/"))
    return finish(_not_empty(reading))


def _not_empty(reading: Reading) -> Reading:
    if not reading.entries and any(item.reason == auto_memory.INDEX_LINE for item in reading.skipped):
        raise unreadable("This is only the index of a memory folder. Import the folder, or a zip of it.")
    if not (reading.export or reading.entries or reading.skipped):
        raise unreadable("It holds no memories: its list is empty.")
    return reading


class _OverLimit(Refusal):
    """Ends the whole import, where any other refusal costs one file."""


class _Reader:
    def __init__(self) -> None:
        self.bytes_read = 0
        self.files_seen = 0

    def one(self, source: Source, depth: int) -> Reading:
        try:
            with source.open() as file:
                head = file.read(4)
                if head in (b"PK\x03\x04", b"PK\x05\x06") or head.startswith(b"\x1f\x8b"):
                    return self._unpack(source, file, head, depth + 1)
                data = self._rest(source, file, head)
        except _DAMAGE as error:
            raise _damaged(error) from None
        if data[257:262] == b"ustar":
            raise unreadable("This is a tar archive. Unpack it and import the folder, or use a zip.")
        reading = read_file(data, source.name)
        for entry in reading.entries:
            entry.file = source.name
            entry.project = entry.project or auto_memory.project_of(source.name)
        return reading

    def many(self, sources: Iterable[Source], depth: int) -> Reading:
        whole = Reading("")
        parts: list[Reading] = []
        project_names: dict[str, str] = {}
        chosen = self._choose(sources, whole)
        _refuse_chatgpt_export({PurePosixPath(source.name).name for source in chosen})
        common = posixpath.commonpath([posixpath.dirname(f"/{item.name}") for item in chosen] or ["/"])
        for source in chosen:
            name = posixpath.relpath("/" + source.name.lstrip("/"), "/" + common.lstrip("/"))
            try:
                part = self.one(source, depth)
                _refuse_code(source.name, part)
            except _OverLimit:
                raise
            except Refusal as refusal:
                whole.skip(name, refusal.message)
                project_names |= refusal.details.get("project_names", {})
                continue
            parts.append(part)
            if not part.entries and not part.skipped and not part.export:
                whole.skip(name, "It holds no memories.")
        for entry in _combined(whole, parts).entries:
            entry.project = project_names.get(entry.project) or entry.project
        return whole

    def _choose(self, sources: Iterable[Source], whole: Reading) -> list[Source]:
        chosen = []
        sessions: Counter[str] = Counter()
        for source in sources:
            self.files_seen += 1
            if self.files_seen > MAX_FILES:
                raise _OverLimit(Code.TOO_LARGE, f"There are more than {MAX_FILES:,} files. Choose fewer.")
            parts = PurePosixPath(source.name).parts
            if folder := auto_memory.session_folder_of(source.name):
                sessions[folder] += 1
            elif parts and _CLUTTER.isdisjoint(parts[-2:]) and not {".git", "__MACOSX"} & {*parts}:
                chosen.append(source)
        for folder, count in sessions.items():
            whole.skip(folder, f"Session files beside the memory folder ({count:,}) are not memories.")
        return sorted(chosen, key=lambda source: source.name)

    def _rest(self, source: Source, file: IO[bytes], head: bytes) -> bytes:
        data = b"" if source.size > FILE_BYTES else head + file.read(FILE_BYTES)
        self.bytes_read += len(data)
        if self.bytes_read > UNPACKED_BYTES:
            limit = UNPACKED_BYTES // MEGABYTE
            raise _OverLimit(Code.TOO_LARGE, f"The files unpack to more than {limit} MB. Choose fewer.")
        if max(source.size, len(data)) > FILE_BYTES:
            raise too_large(f"It is larger than {FILE_BYTES // MEGABYTE} MB, the limit for one file.")
        return data

    def _unpack(self, source: Source, file: IO[bytes], head: bytes, depth: int) -> Reading:
        if depth > MAX_ARCHIVE_DEPTH:
            raise too_large(f"Archives are nested more than {MAX_ARCHIVE_DEPTH} deep. Unpack them first.")
        if depth > 1 or not file.seekable():
            file = io.BytesIO(self._rest(source, file, head))
        if file.seek(0, os.SEEK_END) > ARCHIVE_BYTES:
            raise too_large("The archive is larger than 1 GB. Unpack it and choose the memory files.")
        file.seek(0)
        if not head.startswith(b"PK"):
            return self.one(Source(source.name, partial(gzip.open, file)), depth)  # type: ignore[arg-type]
        # Members are only ever read into memory, so their names cannot reach the disk.
        with zipfile.ZipFile(file) as archive:
            if _OFFICE_MARKS.intersection(archive.namelist()):
                raise unreadable("This is an Office document. Save it as CSV or plain text, and use that.")
            members = (
                Source(member.filename.replace("\\", "/"), partial(archive.open, member), member.file_size)
                for member in archive.infolist()
                if not member.filename.endswith(("/", "\\"))
            )
            return self.many(members, depth)


class _DiskReader(_Reader):
    """Reads each file once, and follows an @ only to a file below `top`."""

    def __init__(self, checkout: Path | None, *, top: Path) -> None:
        super().__init__()
        self.checkout, self.top = checkout, top
        self.seen: set[str] = set()

    def one(self, source: Source, depth: int) -> Reading:
        if depth:
            return super().one(source, depth)
        relative = Path(source.name).relative_to(self.top).as_posix()
        return self._with_imports(source, patterns_for(relative), hops=0)

    def _with_imports(self, source: Source, patterns: list[str], hops: int) -> Reading:
        if (real := os.path.realpath(source.name)) in self.seen:
            raise unreadable("It is already part of this import.")
        self.seen.add(real)
        reading = super().one(source, depth=0)
        if reading.format not in _PROSE_FORMATS:
            return reading
        for entry in reading.entries:
            entry.paths, entry.checkout = entry.paths or patterns, str(self.checkout or "")
        reading.skipped = [item for item in reading.skipped if item.reason != POINTER]
        for reference in dict.fromkeys(reading.references):
            file = Path(os.path.realpath(Path(source.name).parent / reference))
            if not (names_a_file(reference) or os.path.isfile(file)):  # noqa: PTH113 - Path.is_file can raise
                continue
            try:
                self._refuse_import(reference, file, hops)
                reading.absorb(self._with_imports(_file_at(file), patterns, hops + 1))
            except _OverLimit:
                raise
            except Refusal as refusal:
                reading.skip(f"@{reference}", refusal.message)
        return reading

    def _refuse_import(self, reference: str, file: Path, hops: int) -> None:
        if reference.startswith("~") or not file.is_relative_to(self.top):
            place = "repository" if self.checkout else "folder"
            raise unreadable(f"It is outside the {place}, so it was not read. Import it by itself.")
        if not os.path.isfile(file):  # noqa: PTH113
            raise unreadable("There is no such file.")
        if hops >= MAX_IMPORT_DEPTH:
            raise unreadable(f"Imports are followed {MAX_IMPORT_DEPTH} files deep, and no further.")
        if file.suffix.lower() not in (".md", ".mdc", ".markdown", ".txt") and file.name != "README":
            raise unreadable(_NOT_NOTES)


def _refuse_code(path: str, reading: Reading) -> None:
    """Any text reads as a list, so among other files, code and .env would become notes."""
    _, dot, ending = PurePosixPath(path).name.lower().rpartition(".")
    if reading.format in _PROSE_FORMATS and dot and ending not in _PROSE_ENDINGS:
        raise unreadable(_NOT_NOTES)


def _refuse_chatgpt_export(names: set[str]) -> None:
    """Its other files are ratings and attachments, which could pass for memories."""
    if _CHATGPT_FILES & names and any(fnmatch(name, "conversations*.json") for name in names):
        raise unreadable(
            "This is ChatGPT's data export, which holds chats but no memories. Copy them from ChatGPT's "
            "Settings → Personalization → Manage memories, or ask it with the prompt on the Import page."
        )


def _combined(whole: Reading, parts: list[Reading]) -> Reading:
    exports = [part for part in parts if part.export]
    if exports and len(parts) > 1:
        raise unreadable("A memoryapp JSON export is among other memory files. Import it by itself.")
    if not parts:
        causes = " ".join(f"{shorten(item.text, 60)}: {item.reason}" for item in whole.skipped[:3])
        raise unreadable(
            f"No file in it could be imported. {causes}" if causes else "It is empty: it has no files."
        )
    whole.export = exports[0].export if exports else None
    formats: Counter[str] = Counter()
    mirrored: set[str] = set()
    for part in parts:
        formats[part.format] += len(part.entries)
        if part.format == "openmemory":
            # Its zip holds every memory twice, in two files.
            texts = {fold(item.text) for item in part.entries} | {fold(item.text) for item in part.skipped}
            part.entries = [entry for entry in part.entries if fold(entry.text) not in mirrored]
            part.skipped = [item for item in part.skipped if fold(item.text) not in mirrored]
            mirrored |= texts
        whole.absorb(part)
    whole.format = formats.most_common(1)[0][0]
    return whole


def _file_at(path: Path, size: int = 0) -> Source:
    return Source(path.as_posix(), lambda: path.open("rb"), size)


def _files_under(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name not in _CLUTTER]
        for path in (Path(parent, name) for name in names):
            if path.is_file():
                yield path


def _damaged(error: Exception) -> Refusal:
    if isinstance(error, OSError) and error.strerror and error.filename:
        return unreadable(f"It cannot be opened: {error.strerror.lower()}.")
    if "encrypted" in str(error):
        return unreadable("It is protected by a password. Unpack it first.")
    return unreadable("The archive is damaged or cut off. Download or make it again.")
