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
from memoryapp.text import fold, shorten

ARCHIVE_BYTES = 1024 * MEGABYTE
UNPACKED_BYTES = 256 * MEGABYTE
MAX_FILES = 50_000
MAX_ARCHIVE_DEPTH = 3
ONLY_INSTRUCTIONS = (
    "This is a repository, so only its instructions for agents were read. Name any other file or folder."
)
_INSTRUCTION_FILES = (
    *("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", ".cursorrules"),
    *(".claude/CLAUDE.md", ".claude/rules/**/*.md", ".cursor/rules/**/*.md*"),
)

_CLUTTER = {".git", "__MACOSX", ".DS_Store", "Thumbs.db", ".obsidian", ".trash", "node_modules", ".memoryapp"}
_PROSE_ENDINGS = {"txt", "text", "md", "markdown", "mdc", "rst", "org", "adoc", "cursorrules", "gz", "zip"}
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
    if not path.is_dir():
        return read_sources([_file_at(path.absolute())], zone=zone)
    folder = path.resolve()
    instructions = _instruction_files(folder) if (folder / ".git").exists() else []
    with days_in(zone):
        reading = _Reader().many(instructions or _files_under(folder), depth=0)
    if instructions:
        reading.warn(ONLY_INSTRUCTIONS)
    return finish(reading)


def read_sources(sources: list[Source], *, zone: tzinfo) -> Reading:
    reader = _Reader()
    with days_in(zone):
        reading = reader.one(sources[0], depth=0) if len(sources) == 1 else reader.many(sources, depth=0)
    if not reading.entries and any(item.reason == auto_memory.INDEX_LINE for item in reading.skipped):
        raise unreadable("This is only the index of a memory folder. Import the folder, or a zip of it.")
    if not (reading.export or reading.entries or reading.skipped):
        raise unreadable("It holds no memories: its list is empty.")
    return finish(reading)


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
        reading = read_file(data, PurePosixPath(source.name).name)
        for entry in reading.entries:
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


def _refuse_code(path: str, reading: Reading) -> None:
    """Any text reads as a list, so among other files, code and .env would become notes."""
    _, dot, ending = PurePosixPath(path).name.lower().rpartition(".")
    if reading.format in ("text", "markdown") and dot and ending not in _PROSE_ENDINGS:
        raise unreadable("It is not named like a file of notes. To import it anyway, choose it alone.")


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


def _instruction_files(repository: Path) -> list[Source]:
    """Its code, and the secrets in its .env, must not become notes."""
    paths = (path for pattern in _INSTRUCTION_FILES for path in repository.glob(pattern))
    return [_file_at(path, path.stat().st_size) for path in paths if path.is_file()]


def _files_under(folder: Path) -> Iterator[Source]:
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name not in _CLUTTER]
        for path in (Path(parent, name) for name in names):
            if path.is_file():
                yield _file_at(path, path.stat().st_size)


def _damaged(error: Exception) -> Refusal:
    if isinstance(error, OSError) and error.strerror and error.filename:
        return unreadable(f"It cannot be opened: {error.strerror.lower()}.")
    if "encrypted" in str(error):
        return unreadable("It is protected by a password. Unpack it first.")
    return unreadable("The archive is damaged or cut off. Download or make it again.")
