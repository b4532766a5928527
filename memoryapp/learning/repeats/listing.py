"""The repeats that were found, with their wordings read from the conversations as they are now."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from django.db.models import Count, F, Max, Q, QuerySet

from memoryapp.errors import Code, Refusal
from memoryapp.memory.agents.history import conversations_in, project_to_be, typed_text
from memoryapp.memory.locking import locked, touch
from memoryapp.models import Memory, Note, Project, Record, Repeat, Saying
from memoryapp.recall.search import similar_notes
from memoryapp.text import one_line, sentences

LEAST_CONVERSATIONS = 3
# A longer message is mostly pasted, and a longer sentence is not said twice.
LONGEST_MESSAGE, LONGEST_SENTENCE = 1_000, 300
WORDINGS_SHOWN = 3
# How alike a note must be to count as a repeat's own.
SAYS_IT = 0.65

# The revision at which this process last looked for each memory's notes.
_linked_at: dict[UUID, int] = {}


@dataclass(frozen=True)
class Listed:
    repeat: Repeat
    # Its most typical wording, and the latest ones.
    text: str
    latest: list[tuple[Saying, str]]
    conversations: int
    # Unsaved for a repository that is no project yet.
    project: Project | None
    note: Note | None
    # How many of the conversations came after the note.
    since: int

    @property
    def before(self) -> int:
        return self.conversations - self.since


def sentences_in(message: str) -> list[str]:
    text = typed_text(message) if len(message) <= LONGEST_MESSAGE and "```" not in message else ""
    return [one_line(each) for each in sentences(text, by_line=True) if len(each) <= LONGEST_SENTENCE]


def open_repeats(memory: Memory, project: Project | None = None) -> QuerySet[Repeat]:
    """The most repeated first. Without a project, those of all."""
    counts = Q(sayings__conversation__private=False, sayings__conversation__project__removed_at=None)
    if project:
        counts &= Q(sayings__conversation__in=conversations_in(project).order_by().values("pk"))
    return (
        memory.repeats.filter(counts, dismissed=False)
        .annotate(count=Count("sayings"), last=Max("sayings__said_at"))
        .filter(count__gte=LEAST_CONVERSATIONS)
        .select_related("note")
        .order_by("-count", "-last", "pk")
    )


def get_repeat(*, memory: Memory, repeat_id: UUID) -> Repeat:
    if repeat := memory.repeats.filter(pk=repeat_id, sayings__conversation__private=False).first():
        return repeat
    raise Refusal(Code.NOT_FOUND, "There is no such repeat.")


def listed(memory: Memory, repeats: Sequence[Repeat]) -> list[Listed]:
    sayings: dict[UUID, list[Saying]] = {repeat.pk: [] for repeat in repeats}
    rows = Saying.objects.filter(repeat__in=sayings, conversation__private=False).order_by("-said_at")
    for saying in rows.annotate(project_id=F("conversation__project"), folder=F("conversation__log__folder")):
        sayings[saying.repeat_id].append(saying)
    typical = {pk: max(each, key=lambda saying: saying.typicality) for pk, each in sayings.items() if each}
    texts = _wordings([*typical.values(), *(s for each in sayings.values() for s in each[:WORDINGS_SHOWN])])
    projects = {project.pk: project for project in memory.projects.all()} if typical else {}
    found = []
    for repeat in (each for each in repeats if each.pk in typical):
        said, main = sayings[repeat.pk], typical[repeat.pk]
        note = repeat.note if repeat.note and not repeat.note.deleted_at else None
        found.append(
            Listed(
                repeat=repeat,
                text=texts[main.pk],
                latest=[(each, texts[each.pk]) for each in said[:WORDINGS_SHOWN] if texts[each.pk]],
                conversations=len(said),
                project=projects.get(vars(main)["project_id"])
                or project_to_be(memory, vars(main)["folder"] or ""),
                note=note,
                since=sum(each.said_at > note.created_at for each in said) if note else 0,
            )
        )
    return found


def set_dismissed(repeat: Repeat, *, dismissed: bool) -> None:
    with locked(repeat.memory):
        Repeat.objects.filter(pk=repeat.pk).update(dismissed=dismissed)
        touch(repeat.memory)


def set_note(repeat: Repeat, note: Note) -> None:
    with locked(repeat.memory):
        Repeat.objects.filter(pk=repeat.pk).update(note=note)
        touch(repeat.memory)


def link_notes(memory: Memory) -> None:
    """Give each repeat the note that was learned from its messages, or else one that says the same."""
    memory.refresh_from_db(fields=["revision"])
    if _linked_at.get(memory.pk) == (revision := memory.revision):
        return
    for each in listed(memory, list(open_repeats(memory))):
        if each.note is None and (note := _learned_from(each.repeat) or _saying_the_same(memory, each)):
            set_note(each.repeat, note)
    _linked_at[memory.pk] = revision


def _learned_from(repeat: Repeat) -> Note | None:
    quoted = Q(
        proposals__quotes__conversation__sayings__repeat=repeat,
        proposals__quotes__conversation__sayings__position=F("proposals__quotes__position"),
    )
    notes = repeat.memory.notes.live().filter(quoted).annotate(shared=Count("pk"))
    return notes.filter(shared__gt=1).order_by("-shared").first()


def _saying_the_same(memory: Memory, repeat: Listed) -> Note | None:
    hits = similar_notes(memory=memory, text=repeat.text) if repeat.text else []
    return next(
        (note for note, score in hits if score >= SAYS_IT and note.project in (None, repeat.project)), None
    )


def _wordings(sayings: Sequence[Saying]) -> dict[int, str]:
    """By each saying's id. Empty where the text has gone."""
    conversations, positions = {each.conversation_id for each in sayings}, {each.position for each in sayings}
    records = Record.objects.filter(
        conversation__in=conversations, position__in=positions, kind=Record.Kind.USER
    )
    texts = {
        (pk, position): text for pk, position, text in records.values_list("conversation", "position", "text")
    }
    return {
        each.pk: "".join(
            sentences_in(texts.get((each.conversation_id, each.position), ""))[each.sentence :][:1]
        )
        for each in sayings
    }
