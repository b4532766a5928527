"""Our JSON export: settings, projects, categories, and every note with all its versions."""

from datetime import UTC, date, datetime
from typing import Annotated, Any, Literal, Self
from uuid import UUID

from pydantic import AfterValidator, AwareDatetime, BaseModel, Field, ValidationError, model_validator

from memoryapp import limits
from memoryapp.errors import Code, Refusal
from memoryapp.formats.note_fields import with_options
from memoryapp.text import is_blank, storable_json

FORMAT = "memoryapp"
VERSION = 1


def _not_blank(text: str) -> str:
    if is_blank(text):
        raise ValueError("it is empty")
    return text


def _in_utc(moment: datetime) -> datetime:
    if not 1 < moment.year < 9999:
        raise ValueError("the year is out of range")
    return moment.astimezone(UTC)


Words = Annotated[str, AfterValidator(_not_blank)]
Moment = Annotated[AwareDatetime, AfterValidator(_in_utc)]
Place = Annotated[str, Field(max_length=limits.PATH_LENGTH)]
AgentName = Annotated[str, Field(max_length=limits.AGENT_NAME_LENGTH)]


class ProjectRecord(BaseModel):
    # What notes call it within this file.
    ref: int
    name: Words = Field(max_length=limits.PROJECT_NAME_LENGTH)
    path: Place
    other_paths: list[Place] = Field([], max_length=limits.OTHER_FOLDERS)
    remote: Place = ""
    subfolder: Place = ""
    # None in an older export.
    includes_nested: bool | None = None
    recording: bool = True
    created_at: Moment
    removed_at: Moment | None


class CategoryRecord(BaseModel):
    ref: int
    name: Words = Field(max_length=limits.CATEGORY_NAME_LENGTH)
    guidance: str = Field(max_length=limits.GUIDANCE_LENGTH)
    auto_recall: bool
    is_profile: bool
    deleted_at: Moment | None


@with_options("file")
class State(BaseModel):
    title: Words = Field(max_length=limits.TITLE_LENGTH)
    text: Words = Field(max_length=limits.TEXT_LENGTH)
    kind: Literal["preference", "fact", "decision", "lesson"]
    send: Literal["always", "relevant"]
    enabled: bool
    project: int | None
    category: int | None
    noted_on: date | None
    told: bool
    replaced_by: UUID | None = None
    deleted_at: Moment | None


class VersionRecord(State):
    number: int = Field(ge=1, le=1_000_000_000)
    origin: Literal["page", "chat", "learned", "import", "restored", "undone", "outside", "first_seen"]
    agent_name: AgentName
    created_at: Moment


class NoteRecord(State):
    id: UUID
    source: Literal["user", "agent", "import"]
    agent_name: AgentName
    created_at: Moment
    updated_at: Moment
    versions: list[VersionRecord] = Field(min_length=1)

    @model_validator(mode="after")
    def _versions_rise(self) -> Self:
        numbers = [version.number for version in self.versions]
        if numbers != sorted(set(numbers)):
            raise ValueError("its versions are out of order")
        return self


class Export(BaseModel):
    format: str = FORMAT
    version: int = VERSION
    settings: dict[str, Any]
    projects: list[ProjectRecord]
    categories: list[CategoryRecord]
    notes: list[NoteRecord]

    @model_validator(mode="after")
    def _references_resolve(self) -> Self:
        projects = {None, *(project.ref for project in self.projects)}
        categories = {None, *(category.ref for category in self.categories)}
        for number, note in enumerate(self.notes, 1):
            for state in (note, *note.versions):
                if state.project not in projects or state.category not in categories:
                    raise ValueError(f"note {number} names a project or category that the file lacks")
        return self


def read_export(document: dict[str, Any]) -> Export:
    if isinstance(document.get("version"), int) and document["version"] > VERSION:
        raise Refusal(Code.INVALID, "This export comes from a newer memoryapp. Upgrade, then import it.")
    try:
        return Export.model_validate(storable_json(document))
    except ValidationError as error:
        fault = error.errors(include_input=False)[0]
        place = " ".join(str(step + 1 if isinstance(step, int) else step) for step in fault["loc"])
        cause = fault["msg"].removeprefix("Value error, ")
        raise Refusal(
            Code.INVALID, f"This memoryapp export is damaged{place and ' at ' + place}: {cause}."
        ) from None
