"""What saving a preview would do to the memory as it now stands."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from memoryapp import limits
from memoryapp.formats.memories.dates import settle
from memoryapp.formats.memories.entries import CategorySettings
from memoryapp.formats.memories.own_markdown import FORMAT as OWN_MARKDOWN
from memoryapp.formats.note_fields import Shape, options_of
from memoryapp.formats.secrets import mask_secrets
from memoryapp.memory.budget import room_left
from memoryapp.memory.categories import live_categories
from memoryapp.memory.importing.documents import Earlier, find_earlier
from memoryapp.memory.importing.scopes import GLOBAL, NEW, UNCHOSEN
from memoryapp.memory.notes import default_send
from memoryapp.memory.projects import current_projects
from memoryapp.models import ImportPreview, ImportRow, Note, Project, Send
from memoryapp.text import counted, estimate_tokens, fold, shorten, text_key

# A list takes at most this share of the budget.
BUDGET_SHARE = 4
# Documents go with every message, as their files did, while they fit in this share.
DOCUMENT_SHARE = 2


@dataclass
class Plan:
    preview: ImportPreview
    # Rows that are not in the memory yet, ticked or not, in the file's order.
    offered: list[ImportRow] = field(default_factory=list)
    duplicates: list[ImportRow] = field(default_factory=list)
    sends: dict[UUID, str] = field(default_factory=dict)
    # The project of each group that has one already.
    projects: dict[int, Project] = field(default_factory=dict)
    new_categories: dict[str, str] = field(default_factory=dict)
    # What categories take from the file, and those whose notes are then not recalled, by their keys.
    category_settings: dict[str, CategorySettings] = field(default_factory=dict)
    not_recalled: set[str] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)
    earlier: Earlier = field(default_factory=Earlier)

    @property
    def to_delete(self) -> list[Note]:
        """Global notes give way to a project's only when the user says so."""
        replaces = self.preview.replaces
        replaces = not self.earlier.has_global_leftovers if replaces is None else replaces
        return self.earlier.leftovers if replaces else []

    @property
    def lacks_scope(self) -> bool:
        return any(group["target"] == UNCHOSEN for group in self.preview.groups)

    @property
    def to_add(self) -> list[ImportRow]:
        return [row for row in self.offered if row.ticked]

    @property
    def ambiguous_date(self) -> str:
        """A date that would be clear if we knew whether its day or its month comes first."""
        return next((row.unclear_date for row in self.to_add if settle(row.unclear_date, "day-first")), "")


def plan_import(*, preview: ImportPreview, rows: Sequence[ImportRow]) -> Plan:
    plan = Plan(preview, warnings=list(preview.warnings))
    if preview.export:
        from memoryapp.memory.importing.restoring import Restoration

        restoration = Restoration(preview)
        for row in rows:
            (plan.offered if row.position in restoration.absent else plan.duplicates).append(row)
            plan.sends[row.pk] = restoration.export.notes[row.position].send
        plan.warnings += restoration.warnings()
    else:
        _find_projects(plan)
        _find_duplicates(plan, rows)
        _find_categories(plan)
        _settle_categories(plan)
        _send_documents(plan)
        _share_budget(plan)
    _warn_about_rows(plan)
    return plan


def report(plan: Plan) -> dict[str, Any]:
    """What `memoryapp import --json` prints."""
    unticked = [
        [mask_secrets(row.text), row.doubt or f"It seems to hold a secret ({row.secret})."]
        for row in plan.offered
        if not row.ticked
    ]
    return {
        "format": plan.preview.format,
        "notes": [
            {
                "title": row.title,
                "text": row.text,
                "kind": row.kind,
                "date": row.noted_on.isoformat() if row.noted_on else None,
            }
            | {
                option.name: str(value) if option.shape is Shape.DAY else value
                for option, value in options_of(row).items()
            }
            for row in plan.to_add
            if row.pk not in plan.earlier.updates
        ],
        "updated": [
            {"title": row.title, "text": row.text} for row in plan.to_add if row.pk in plan.earlier.updates
        ],
        "deleted": [{"title": note.title, "text": note.text} for note in plan.to_delete],
        "duplicates": len(plan.duplicates),
        "skipped": [{"text": text, "reason": reason} for text, reason in unticked + plan.preview.skipped],
        "warnings": plan.warnings,
    }


def _find_projects(plan: Plan) -> None:
    projects = {str(project.pk): project for project in current_projects(plan.preview.memory)}
    for number, group in enumerate(plan.preview.groups):
        if group["target"] in projects:
            plan.projects[number] = projects[group["target"]]
        elif group["target"] not in (GLOBAL, UNCHOSEN):
            # Also when its project was removed since: project notes must not turn global unasked.
            group["target"] = NEW


def _find_duplicates(plan: Plan, rows: Sequence[ImportRow]) -> None:
    scopes: list[object] = [
        number if group["target"] == NEW else plan.projects[number].pk if number in plan.projects else None
        for number, group in enumerate(plan.preview.groups)
    ]
    held: set[tuple[object, str]] = set(plan.preview.memory.notes.live().values_list("project", "text_key"))
    known = {
        number: plan.projects[number].pk if number in plan.projects else None
        for number, group in enumerate(plan.preview.groups)
        if group["target"] != NEW
    }
    if not plan.lacks_scope:
        plan.earlier = find_earlier(plan.preview.memory, rows, known)
    coming = set()
    for row in rows:
        place = (scopes[row.group], text_key(row.text))
        is_duplicate = place in held or row.pk in plan.earlier.unchanged or (row.ticked and place in coming)
        (plan.duplicates if is_duplicate else plan.offered).append(row)
        if row.ticked:
            coming.add(place)


def _send_documents(plan: Plan) -> None:
    """One choice covers a file: the user's, that of its earlier notes, or else whether it fits."""
    memory, chosen, updates = plan.preview.memory, plan.preview.send, plan.earlier.updates
    files: dict[tuple[int, str], list[ImportRow]] = defaultdict(list)
    for row in plan.to_add:
        if row.has_own_send:
            plan.sends[row.pk] = row.send
        elif chosen:
            plan.sends[row.pk] = Send.RELEVANT if row.paths or row.commands else chosen
        elif row.pk in updates:
            plan.sends[row.pk] = updates[row.pk].send
        elif row.is_section and not (row.send or row.paths or row.commands or row.use_when):
            files[row.group, row.import_file].append(row)
    spent = 0
    for (group, file), rows in files.items():
        tokens = sum(estimate_tokens(row.text) for row in rows)
        room = min(
            room_left(memory=memory, project=plan.projects.get(group)), memory.budget // DOCUMENT_SHARE
        )
        fits = spent + tokens <= room
        is_always = fits and plan.earlier.sends[file] != {Send.RELEVANT}
        spent += tokens if is_always else 0
        plan.sends |= {row.pk: Send.ALWAYS if is_always else Send.RELEVANT for row in rows}
        if not fits:
            plan.warnings.append(
                f"When relevant instead of Every message: a document of {tokens:,} tokens, where "
                f"{max(room - spent, 0):,} would fit. Agents see its titles, and open what they need."
            )
    for group in {row.group for row in plan.to_add} if chosen == Send.ALWAYS else ():
        rows = [row for row in plan.to_add if row.group == group and row.pk not in updates]
        tokens = sum(estimate_tokens(row.text) for row in rows if plan.sends[row.pk] == Send.ALWAYS)
        if tokens > (room := room_left(memory=memory, project=plan.projects.get(group))):
            plan.warnings.append(
                f"That is {tokens:,} tokens with every message, and the budget has {room:,} free."
            )


def _share_budget(plan: Plan) -> None:
    memory, groups, today = plan.preview.memory, plan.preview.groups, plan.preview.memory.today()
    # Our own export says of each note how it was sent, and may take all that is free.
    is_ours = plan.preview.format == OWN_MARKDOWN and all(row.send for row in plan.to_add)
    share = memory.budget if is_ours else memory.budget // BUDGET_SHARE
    rooms: dict[Project | None, int] = {}
    spent: Counter[str] = Counter()
    held_back = 0
    for row in plan.to_add:
        if row.pk in plan.sends:
            spent[GLOBAL] += estimate_tokens(row.text) if plan.sends[row.pk] == Send.ALWAYS else 0
    for row in [row for row in plan.to_add if row.pk not in plan.sends]:
        send = row.send or (
            Send.RELEVANT
            if row.paths or row.commands or row.use_when
            else default_send(kind=row.kind, said_by_user=False)
        )
        is_withheld = not row.enabled or (row.expires_on or today) < today
        if send == Send.ALWAYS and not is_withheld and fold(row.category) not in plan.not_recalled:
            project, target = plan.projects.get(row.group), groups[row.group]["target"]
            if project not in rooms:
                rooms[project] = min(room_left(memory=memory, project=project), share)
            scope = str(row.group) if target == NEW else target
            # No message carries the notes of two projects.
            used = spent[GLOBAL] + spent[scope] if is_ours and scope != GLOBAL else spent.total()
            if used + estimate_tokens(row.text) <= rooms[project]:
                spent[scope] += estimate_tokens(row.text)
            else:
                send, held_back = Send.RELEVANT, held_back + 1
        plan.sends[row.pk] = send
    if held_back:
        reason = "An import takes at most a quarter of the budget, and no more than is free."
        plan.warnings.append(
            f"When relevant instead of Every message: {counted(held_back, 'note')}. "
            + ("The budget has no room for more." if is_ours else reason)
        )


def _settle_categories(plan: Plan) -> None:
    """A memory in use keeps its categories as they are. What the file withheld is still not sent."""
    memory = plan.preview.memory
    recalled = dict(live_categories(memory).values_list("name_key", "auto_recall"))
    is_unused = not memory.notes.live().exists()
    for name, settings in plan.preview.categories.items():
        key = fold(name)
        if key in plan.new_categories or (is_unused and key in recalled):
            plan.category_settings[key], recalled[key] = settings, settings["auto_recall"]
        elif not settings["auto_recall"] and recalled.get(key, True):
            rows = [row for row in plan.offered if row.enabled and fold(row.category) == key]
            for row in rows:
                row.enabled = False
            if rows:
                plan.warnings.append(
                    f"Switched off: {counted(len(rows), 'note')} of “{shorten(name, 60)}”, "
                    "whose Auto-recall is off in the file but not here."
                )
    plan.not_recalled = {key for key, is_on in recalled.items() if not is_on}


def _find_categories(plan: Plan) -> None:
    existing = set(live_categories(plan.preview.memory).values_list("name_key", flat=True))
    room = limits.CUSTOM_CATEGORIES + 1 - len(existing)
    left_out = {}
    for name in dict.fromkeys([*(row.category for row in plan.to_add), *plan.preview.categories]):
        key = fold(name)
        if not key or key in existing or key in plan.new_categories:
            continue
        if len(plan.new_categories) < room and len(name) <= limits.CATEGORY_NAME_LENGTH:
            plan.new_categories[key] = name
        else:
            left_out[key] = name
    if left_out:
        plan.warnings.append(
            f"Notes in these categories get none: {shorten(', '.join(left_out.values()), 200)}. There can be "
            f"{limits.CUSTOM_CATEGORIES} categories, with names of {limits.CATEGORY_NAME_LENGTH} characters."
        )


def _warn_about_rows(plan: Plan) -> None:
    rows = plan.to_add
    if secrets := [(number, row.secret) for number, row in enumerate(rows, 1) if row.secret]:
        number, secret = secrets[0]
        plan.warnings.append(
            f"{counted(len(secrets), 'note')} may hold a secret, such as {secret} in note {number:,}. "
            "Notes go to the model, so take secrets out."
        )
    for note in plan.earlier.edited:
        plan.warnings.append(f"“{note.title}” has changed both here and in the file. Both are kept.")
    if unclear := [row.unclear_date for row in rows if row.unclear_date]:
        plan.warnings.append(
            f"Left undated: {counted(len(unclear), 'note')} whose date is ambiguous or names no single day, "
            f"such as “{unclear[0]}”."
        )
    if damaged := sum("\ufffd" in row.text for row in rows):
        plan.warnings.append(f"Damaged characters, shown as \ufffd, are in {counted(damaged, 'note')}.")
    used = {row.group for row in rows}
    for number, group in enumerate(plan.preview.groups):
        if number in used and group["target"] == NEW and group["name"] and not group["path"]:
            plan.warnings.append(
                "A project that this import makes has no folder. Give it one on the Memory page, "
                "so that agents working there get its notes."
            )
            break
