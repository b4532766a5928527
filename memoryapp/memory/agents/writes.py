"""Remember, update and forget, as an agent does them. Call these outside any transaction."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Unpack, cast

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from memoryapp import limits
from memoryapp.errors import Code, Refusal
from memoryapp.formats.check_wording import CHECK_FIELDS, check_of
from memoryapp.formats.note_fields import is_set, wording_in
from memoryapp.memory.agents import guards, holds
from memoryapp.memory.agents.evidence import Evidence, check_quote
from memoryapp.memory.agents.plans import Plan, carry_out, plan_for
from memoryapp.memory.agents.proposals import describe, outcome_of, record, unchanged
from memoryapp.memory.agents.quotes import check_how_many, keep_quotes, with_history
from memoryapp.memory.agents.reads import notes_described, search
from memoryapp.memory.agents.types import Caller, Outcome, Status, Writer
from memoryapp.memory.agents.wording import asks_to_keep, share_covered
from memoryapp.memory.changes import Result
from memoryapp.memory.listing import NoteFilter, filtered_notes
from memoryapp.memory.locking import locked, touch
from memoryapp.memory.notes import NewNote, NoteFields, default_send, is_for_occasions
from memoryapp.memory.paths import clean_path
from memoryapp.memory.replacing import INHERITED_OPTIONS, successor_fields, with_text
from memoryapp.memory.validation import clean_fields, clean_text, required_line
from memoryapp.models import Kind, Note, Proposal, Saves, Why
from memoryapp.models.notes import CONTENT_FIELDS, EDITABLE_FIELDS
from memoryapp.text import is_blank, shorten, suggest_title, text_key

SCOPES = ("global", "project")
CHOICES_SHOWN = 8
WAITING_PER_AGENT = 200


def remember(
    *,
    caller: Writer,
    scope: str | None = None,
    quote: str | None = None,
    quotes: Sequence[str] = (),
    replaces: Sequence[Note] = (),
    key: str = "",
    **fields: Unpack[NoteFields],
) -> Outcome:
    """Without a scope, what is personal is global, and the rest goes to the caller's project.

    A `project`, even None for Global, overrides `scope`. `quotes` may be from earlier conversations.
    """
    check_how_many(quotes)
    text = clean_text(fields.get("text", ""))
    # A model that gives no quote may still have used the user's own words.
    evidence = check_quote(conversation=caller.conversation, quote=quote or next(iter(quotes), quote))
    if quotes or evidence.is_from_history:
        evidence = with_history(evidence, [quote or "", *quotes], caller=caller)
    if quote == "" and not quotes:
        verbatim = check_quote(conversation=caller.conversation, quote=text)
        evidence = verbatim if verbatim.found else evidence
    if evidence.is_from_history and scope is None and _place_of(caller):
        # What was said in one project is no evidence for the others.
        scope = "project"
    draft = draft_note(
        caller=caller, scope=scope, asked=asks_to_keep(evidence.quote), fields=fields, replaces=replaces
    )
    return submit(caller=caller, draft=draft, evidence=evidence, key=key)


def update(
    *,
    caller: Writer,
    note: Note,
    scope: str | None = None,
    expected_version: int | None = None,
    quote: str | None = None,
    key: str = "",
    **fields: Unpack[NoteFields],
) -> Outcome:
    """Change the given fields alone."""
    draft = draft_change(caller=caller, note=note, scope=scope, fields=fields)
    draft.based_on_version = note.version if expected_version is None else expected_version
    evidence = check_quote(conversation=caller.conversation, quote=quote)
    return submit(caller=caller, draft=draft, evidence=evidence, key=key)


def forget(
    *,
    caller: Writer,
    note: Note | None = None,
    description: str = "",
    quote: str | None = None,
    key: str = "",
) -> Outcome:
    """Forget a note, or the one note that fits a description. It works while Memory is off too."""
    is_exact = True
    if note is None:
        if is_blank(description):
            raise Refusal(Code.INVALID, "Say what should be forgotten.", field="description")
        description = required_line(description, limits.TEXT_LENGTH, field="description")
        matches, is_exact = notes_described(caller=caller, description=description)
        if len(matches) != 1:
            return _ambiguous(caller, matches) if matches else _no_match(caller, description)
        note = matches[0]
    draft = _draft_from(note, Proposal.Action.FORGET)
    draft.hold = "" if is_exact else Proposal.Hold.LOOSE_MATCH
    evidence = check_quote(conversation=caller.conversation, quote=quote)
    return submit(caller=caller, draft=draft, evidence=evidence, key=key)


def submit(*, caller: Writer, draft: Proposal, evidence: Evidence, key: str = "") -> Outcome:
    """Every agent's write ends here: past the guards, the change is made or the user is asked.

    `draft` is an unsaved proposal that holds the action and the note's fields, already cleaned.
    """
    memory = caller.memory
    draft.memory, draft.agent, draft.conversation = memory, caller.agent, caller.conversation
    # A quote is a piece of the conversation.
    is_recorded = caller.conversation is None or caller.conversation.is_recorded
    is_recorded = is_recorded and (caller.project is None or caller.project.recording or evidence.found)
    draft.quote, draft.evidence = evidence.quote_to_keep if is_recorded else "", evidence.label
    if evidence.is_from_history:
        draft.learned, draft.said_in = True, evidence.said_in
        if not is_recorded:
            evidence = replace(evidence, quotes=tuple(each for each in evidence.quotes if each.said_at))
    draft.idempotency_key, draft.text_key = key, text_key(draft.text)
    brought = EDITABLE_FIELDS if draft.action == Proposal.Action.SAVE else draft.changed_fields
    guards.check_no_secret(*(item for name, item in wording_in(vars(draft)) if name in brought))
    inherited = ("category", *(option.name for option in INHERITED_OPTIONS))
    with locked(memory):
        if earlier := earlier_outcome(caller, key):
            return earlier
        if draft.action != Proposal.Action.FORGET:
            guards.check_saves_on(memory)
        same_text = with_text(memory, [draft.text]) if draft.action == Proposal.Action.SAVE else []
        duplicate = _duplicate_of(draft) if same_text else None
        if duplicate and not duplicate.is_expired:
            if not draft.commands or check_of(draft) == check_of(duplicate):
                return unchanged(duplicate)
            if (duplicate.project_id, "") == (draft.project_id, draft.project_path):
                # The text is there, and the check is what is new.
                fields = cast(NoteFields, check_of(draft))
                change = draft_change(caller=caller, note=duplicate, scope=None, fields=fields)
                return submit(caller=caller, draft=change, evidence=evidence, key=key)
            duplicate = None
        if duplicate and duplicate.project_id == draft.project_id:
            # Said again after its last day, it holds again.
            draft.replaces = [{"id": str(duplicate.pk), "version": duplicate.version}]
            own = CHECK_FIELDS if draft.commands else ()
            for name in inherited:
                if name not in own and not is_set(name, getattr(draft, name)):
                    setattr(draft, name, getattr(duplicate, name))

        plan = plan_for(draft, same_text=same_text)
        guards.check_no_figures(plan)
        denial, waiting = _same_request(draft)
        is_refused = denial is not None and not holds.asked_again(draft, evidence, denial)
        draft.hold = holds.reason_to_ask(plan, evidence, was_denied=denial is not None)
        standing = holds.standing_of(caller.agent)
        if not draft.hold and standing.is_reviewing and (draft.note or draft.replaces):
            draft.hold = Proposal.Hold.REVIEW
        is_unasked = memory.saves == Saves.AUTO or (memory.saves == Saves.ASK and standing.always_allow)
        draft.automatic = not is_refused and not draft.hold and is_unasked
        if draft.automatic and standing.is_past_rate:
            draft.automatic, draft.hold = False, Proposal.Hold.TOO_MANY
        result = carry_out(plan) if draft.automatic else _dry_run(plan)
        if result.change is None:
            # A project may have been made for it.
            transaction.set_rollback(True)
            return unchanged(result.note)
        if is_refused:
            raise guards.denied_before()
        if draft.automatic:
            record(plan, result)
            draft.status, draft.decided_at = Proposal.Status.ALLOWED, timezone.now()
        elif waiting:
            has_new_check = draft.commands and check_of(draft) != check_of(waiting)
            if not draft.note and (has_new_check or (draft.replaces and draft.replaces != waiting.replaces)):
                # The agent has now seen the similar notes, or thought of a check. It stays one proposal.
                draft.replaces = draft.replaces or waiting.replaces
                for name in ("replaces", "send", "hold", *inherited):
                    setattr(waiting, name, getattr(draft, name))
                waiting.save()
                touch(memory)
            if evidence.quotes and evidence.said_in >= waiting.said_in:
                # It has put its quotes right, or found more.
                for name in ("quote", "evidence", "said_in", "hold"):
                    setattr(waiting, name, getattr(draft, name))
                waiting.save()
                keep_quotes(waiting, evidence)
                touch(memory)
            return describe(waiting)
        else:
            _check_room_in_inbox(standing.waiting)
            touch(memory)
        draft.save()
        if evidence.quotes:
            keep_quotes(draft, evidence)
    return describe(draft)


def earlier_outcome(caller: Caller, key: str) -> Outcome | None:
    """A retried call gets the outcome of the first."""
    earlier = caller.agent.proposals.filter(idempotency_key=key).first() if key else None
    return outcome_of(earlier) if earlier else None


def draft_note(
    *, caller: Caller, scope: str | None, asked: bool, fields: NoteFields, replaces: Sequence[Note] = ()
) -> Proposal:
    if replaces:
        taken = successor_fields(caller.memory, replaces, cast(NewNote, fields), by_user=False)
        # A note that would be the project's does not become Global by naming a Global one.
        if "project" not in fields and (scope or replaces[0].project is None):
            del taken["project"]
        fields = taken
    text, title = clean_text(fields.get("text", "")), fields.get("title") or ""
    kind, category = fields.get("kind") or Kind.FACT, fields.get("category")
    values: dict[str, Any] = {
        **fields,
        "title": suggest_title(text) if is_blank(title) else title,
        "kind": kind,
        "send": fields.get("send")
        or default_send(kind=kind, said_by_user=asked, for_occasions=is_for_occasions(fields, by_user=False)),
    }
    if scope is None:
        is_personal = kind == Kind.PREFERENCE or (category is not None and category.is_profile)
        scope = "global" if is_personal or not _place_of(caller) else "project"
    draft = Proposal(action=Proposal.Action.SAVE, **_cleaned(caller, scope, values))
    draft.replaces = [{"id": str(note.pk), "version": note.version} for note in replaces]
    if caller.project and draft.project_id == caller.project.pk:
        draft.project = caller.project
    return draft


def draft_change(*, caller: Caller, note: Note, scope: str | None, fields: NoteFields) -> Proposal:
    draft = _draft_from(note, Proposal.Action.UPDATE)
    for name, value in _cleaned(caller, scope, dict(fields)).items():
        if getattr(draft, name) != value:
            setattr(draft, name, value)
            if name in EDITABLE_FIELDS or name.endswith("_id"):
                draft.changed_fields.append(name.removesuffix("_id"))
    return draft


def _draft_from(note: Note, action: Proposal.Action) -> Proposal:
    copied = {name: getattr(note, name) for name in CONTENT_FIELDS}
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
    return {"project": None, "project_path": path, "project_remote": caller.project_remote} if path else {}


def _duplicate_of(draft: Proposal) -> Note | None:
    """A note that gives this text to the chats that the draft is for, or did until it expired."""
    if draft.replaces:
        return None
    same = (
        draft.memory.notes.live().in_reach_of(draft.project).filter(text_key=draft.text_key).with_obstacle()
    )
    by_obstacle = {vars(note)["obstacle"]: note for note in same}
    return by_obstacle.get(None) or by_obstacle.get(Why.EXPIRED)


def _same_request(draft: Proposal) -> tuple[Proposal | None, Proposal | None]:
    """The latest denial of what the draft asks for, and the agent's own proposal of it that still waits."""
    same = draft.memory.proposals.filter(action=draft.action, text_key=draft.text_key)
    if draft.action != Proposal.Action.SAVE:
        changes = {name: getattr(draft, name) for name in draft.changed_fields if name != "text"}
        same = same.filter(note=draft.note, **changes)
    own = Q(agent=draft.agent, learned=draft.learned, project=draft.project, project_path=draft.project_path)
    wanted = Q(status=Proposal.Status.DENIED) | Q(own, status=Proposal.Status.PENDING)
    latest = {each.is_waiting: each for each in same.filter(wanted).order_by("decided_at", "created_at")}
    return latest.get(False), latest.get(True)


def _dry_run(plan: Plan) -> Result:
    """What allowing it would give, or the refusal that it would meet. Nothing is kept."""
    memory = plan.proposal.memory
    revision = memory.revision
    with transaction.atomic():
        result = carry_out(plan)
        transaction.set_rollback(True)
    memory.revision = revision
    return result


def _check_room_in_inbox(waiting: int) -> None:
    if waiting >= WAITING_PER_AGENT:
        raise guards.refusal(
            Code.LIMIT_REACHED,
            f"{WAITING_PER_AGENT} proposals from this agent are waiting already, which is the limit.",
            agent="Ask the user to go through their inbox.",
            user="Decide some in the Inbox first.",
        )


def _no_match(caller: Caller, description: str) -> Outcome:
    if note := _out_of_reach(caller, description):
        message = (
            "Nothing was changed. A note that fits is switched off, expired or in another project, so you "
            "cannot forget it. Tell the user that they can delete it on the Memory page."
        )
        where = note.project.name if note.project else "Global"
        state = "" if note.enabled else ", switched off"
        notice = (
            f"“{note.title}” (in {where}{state}) is out of this chat’s reach. Delete it on the Memory page."
        )
        return Outcome(Status.NO_MATCH, message, notice)
    message = "No note matches that, so nothing was changed. Tell the user so."
    nearest = search(caller=caller, query=description[: limits.SEARCH_LENGTH]) if _is_on(caller) else None
    notes = nearest.notes[:3] if nearest else ()
    if notes:
        message += " If they meant one of these, forget it by its id."
    return Outcome(Status.NO_MATCH, message, "No note matches that, so nothing was forgotten.", notes=notes)


def _out_of_reach(caller: Caller, description: str) -> Note | None:
    """The note that fits best of all, wherever it is."""
    found = filtered_notes(memory=caller.memory, wanted=NoteFilter(query=description[: limits.SEARCH_LENGTH]))
    shares = {
        note: share_covered(description, by=f"{note.title} {note.text}") for note in found[0:CHOICES_SHOWN]
    }
    return max((note for note in shares if shares[note] > 0.5), key=lambda note: shares[note], default=None)


def _ambiguous(caller: Caller, matches: list[Note]) -> Outcome:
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
