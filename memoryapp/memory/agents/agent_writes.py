"""Remember, update and forget, as an agent does them. Call these outside any transaction."""

from typing import Any, TypedDict, Unpack

from memoryapp import limits
from memoryapp.errors import Code, Refusal
from memoryapp.memory.agents import guards
from memoryapp.memory.agents.agent_reads import notes_described, search
from memoryapp.memory.agents.agent_types import Caller, Outcome, Status
from memoryapp.memory.agents.evidence import check_quote
from memoryapp.memory.agents.proposals import SAVED_FIELDS
from memoryapp.memory.agents.proposing import earlier_outcome, submit
from memoryapp.memory.agents.wording import asks_to_keep
from memoryapp.memory.notes import default_send
from memoryapp.memory.paths import clean_path
from memoryapp.memory.validation import clean_fields, clean_text, required_line
from memoryapp.models import Category, Kind, Note, Project, Proposal
from memoryapp.text import is_blank, shorten, suggest_title

SCOPES = ("global", "project")
CHOICES_SHOWN = 8


class AgentFields(TypedDict, total=False):
    """A `project`, even None for Global, overrides `scope`."""

    title: str
    text: str
    kind: str
    send: str
    enabled: bool
    category: Category | None
    project: Project | None


def remember(
    *,
    caller: Caller,
    scope: str | None = None,
    quote: str | None = None,
    idempotency_key: str = "",
    **fields: Unpack[AgentFields],
) -> Outcome:
    """Without a scope, what is personal is global, and the rest goes to the caller's project."""
    guards.check_may_write(caller)
    if earlier := earlier_outcome(caller, idempotency_key):
        return earlier
    text = clean_text(fields.get("text", ""))
    # A model that gives no quote may still have used the user's own words.
    evidence = check_quote(conversation=caller.conversation, quote=quote)
    if quote == "" and (verbatim := check_quote(conversation=caller.conversation, quote=text)).found:
        evidence = verbatim
    draft = draft_note(caller=caller, scope=scope, asked=asks_to_keep(evidence.quote), fields=fields)
    return submit(caller=caller, draft=draft, evidence=evidence, key=idempotency_key)


def update(
    *,
    caller: Caller,
    note: Note,
    scope: str | None = None,
    expected_version: int | None = None,
    quote: str | None = None,
    idempotency_key: str = "",
    **fields: Unpack[AgentFields],
) -> Outcome:
    """Change the given fields alone."""
    guards.check_may_write(caller)
    draft = draft_change(caller=caller, note=note, scope=scope, fields=fields)
    draft.based_on_version = note.version if expected_version is None else expected_version
    evidence = check_quote(conversation=caller.conversation, quote=quote)
    return submit(caller=caller, draft=draft, evidence=evidence, key=idempotency_key)


def forget(
    *,
    caller: Caller,
    note: Note | None = None,
    description: str = "",
    quote: str | None = None,
    idempotency_key: str = "",
) -> Outcome:
    """Forget a note, or the one note that fits a description. It works while Memory is off too."""
    guards.check_may_write(caller)
    if earlier := earlier_outcome(caller, idempotency_key):
        return earlier
    is_exact = True
    if note is None:
        if is_blank(description):
            raise Refusal(Code.INVALID, "Say what should be forgotten.", field="description")
        description = required_line(description, limits.TEXT_LENGTH, field="description")
        matches, is_exact = notes_described(caller=caller, description=description)
        if len(matches) != 1:
            return _several(caller, matches) if matches else _none(caller, description)
        note = matches[0]
    draft = _draft_from(note, Proposal.Action.FORGET)
    draft.hold = "" if is_exact else Proposal.Hold.LOOSE_MATCH
    evidence = check_quote(conversation=caller.conversation, quote=quote)
    return submit(caller=caller, draft=draft, evidence=evidence, key=idempotency_key)


def draft_note(*, caller: Caller, scope: str | None, asked: bool, fields: AgentFields) -> Proposal:
    text, title = clean_text(fields.get("text", "")), fields.get("title") or ""
    kind, category = fields.get("kind") or Kind.FACT, fields.get("category")
    values: dict[str, Any] = {
        **fields,
        "title": suggest_title(text) if is_blank(title) else title,
        "kind": kind,
        "send": fields.get("send") or default_send(kind=kind, told=asked),
    }
    if scope is None:
        is_personal = kind == Kind.PREFERENCE or (category is not None and category.is_profile)
        scope = "global" if is_personal or not _place_of(caller) else "project"
    return Proposal(action=Proposal.Action.SAVE, **_cleaned(caller, scope, values))


def draft_change(*, caller: Caller, note: Note, scope: str | None, fields: AgentFields) -> Proposal:
    draft = _draft_from(note, Proposal.Action.UPDATE)
    for name, value in _cleaned(caller, scope, dict(fields)).items():
        if getattr(draft, name) != value:
            setattr(draft, name, value)
            if name in SAVED_FIELDS or name.endswith("_id"):
                draft.changed_fields.append(name.removesuffix("_id"))
    return draft


def _draft_from(note: Note, action: Proposal.Action) -> Proposal:
    copied = {name: getattr(note, name) for name in ("title", "text", "kind", "send", "enabled")}
    places = {"category_id": note.category_id, "project_id": note.project_id}
    return Proposal(action=action, note=note, based_on_version=note.version, **copied, **places)


def _cleaned(caller: Caller, scope: str | None, values: dict[str, Any]) -> dict[str, Any]:
    if scope not in (None, *SCOPES):
        raise Refusal(Code.INVALID, f"'scope' must be one of: {', '.join(SCOPES)}.", field="scope")
    if scope and "project" not in values:
        place = _place_of(caller) if scope == "project" else {"project": None}
        if not place:
            raise guards.no_project()
        values |= place
    return clean_fields(caller.memory, values)


def _place_of(caller: Caller) -> dict[str, Any]:
    if caller.project:
        return {} if caller.project.removed_at else {"project": caller.project}
    path = clean_path(caller.project_path)
    return {"project": None, "project_path": path} if path else {}


def _none(caller: Caller, description: str) -> Outcome:
    message = "No note matches that, so nothing was changed. Tell the user so."
    nearest = search(caller=caller, query=description[: limits.SEARCH_LENGTH]) if _is_on(caller) else None
    notes = nearest.notes[:3] if nearest else ()
    if notes:
        message += " If they meant one of these, forget it by its id."
    return Outcome(Status.NO_MATCH, message, "No note matches that, so nothing was forgotten.", notes=notes)


def _several(caller: Caller, matches: list[Note]) -> Outcome:
    shown = matches[:CHOICES_SHOWN]
    count = f"{len(matches):,} notes match equally well, so nothing was changed."
    choices = "; ".join(f"“{shorten(note.text, 120)}”" for note in shown)
    notice = f"{count} Which one do you mean? {choices}"
    if not _is_on(caller):
        return Outcome(Status.AMBIGUOUS, f"{count} Ask the user to describe it more closely.", notice)
    message = f"{count} Ask the user which they mean, then forget it by its id."
    return Outcome(Status.AMBIGUOUS, message, notice, notes=tuple(shown))


def _is_on(caller: Caller) -> bool:
    caller.memory.refresh_from_db(fields=["enabled"])
    return caller.memory.enabled
