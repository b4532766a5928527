"""What the chat tells the model besides the user's words. Each piece is recorded when it first goes out."""

from collections.abc import Iterator, Sequence
from typing import Any

from memoryapp.chat.requests import prompts
from memoryapp.chat.requests.earlier import excerpt_of
from memoryapp.chat.requests.project_files import InstructionFile
from memoryapp.context.records import append_record, record_system_prompt
from memoryapp.formats.memory_block import escape, short_id
from memoryapp.memory.agents.proposals import outcome_of
from memoryapp.memory.categories import live_categories
from memoryapp.models import Conversation, Record, ToolRun, Turn
from memoryapp.providers.connections import ActiveModel
from memoryapp.recall.pipeline import Recalled
from memoryapp.text import counted, one_line
from memoryapp.tools.registry import instructions_for, remember, tools_for

Form = Record.Form
_TAGS = {
    Form.CATALOG: "category-catalog",
    Form.NOTICE: "notice",
    Form.RELAY: "hand-over",
    Form.RECALL: "earlier-chat",
}


def system_prompt(conversation: Conversation, model: ActiveModel, file: InstructionFile | None) -> str:
    memory, project = conversation.memory, conversation.project
    sections = [prompts.ROLE]
    if conversation.private:
        sections.append(prompts.PRIVATE)
    elif model.supports_tools:
        sections.append(instructions_for(memory))
    else:
        sections.append(prompts.NO_TOOLS if memory.enabled else prompts.MEMORY_OFF)
    if project and not project.removed_at:
        sections.append(f"This chat is in the project “{escape(project.name)}”.")
    if file and file.text:
        sections.append(prompts.tagged("project-instructions", escape(file.text)))
    return "\n\n".join(sections)


def inject(
    conversation: Conversation, form: Record.Form, producer: str, summary: str, text: str, **data: Any
) -> Record:
    """Add to the history, where it stays for every later request."""
    tagged = prompts.tagged(_TAGS[form], escape(text))
    return _record(conversation, form, producer, summary, tagged, **data, inline=True)


def record_system(conversation: Conversation, text: str, file: InstructionFile | None) -> None:
    new = record_system_prompt(conversation=conversation, text=text)
    is_first = new is not None and conversation.records.filter(kind=Record.Kind.SYSTEM_PROMPT).count() == 1
    _record_instructions(conversation, file, is_first=is_first)


def inject_updates(turn: Turn, model: ActiveModel, in_context: Sequence[Record]) -> list[Record]:
    """Add what the model does not know yet, or has lost to a compaction. Gives the new records."""
    conversation = turn.conversation
    added: list[Record] = []
    said = {record.producer: record for record in in_context if record.kind == Record.Kind.INJECTION}
    today = f"Today is {conversation.memory.today():%A, %d %B %Y} ({conversation.memory.zone})."
    # A model that is only for trying things out repeats the date instead of answering.
    is_tiny = not model.supports_tools and not model.learns
    if not is_tiny and ("Clock" not in said or said["Clock"].summary != today):
        added.append(inject(conversation, Form.NOTICE, "Clock", today, today))
    if model.supports_tools and not conversation.private and remember in tools_for(conversation.memory):
        added += _offer_categories(conversation, said.get("Categories"))
    added += _report_decisions(conversation)
    if turn.earlier and turn.message:
        added += _recall_earlier_chat(conversation, turn.earlier, turn.message, model.window)
    return added


def record_memory(conversation: Conversation, recalled: Recalled) -> None:
    """A snapshot of all the notes in the request, each time that they change."""
    text = "\n".join(filter(None, [recalled.text, *recalled.blocks.values()]))
    before = conversation.records.filter(form=Form.SNAPSHOT).last()
    if text != (before.text if before else ""):
        listed = f" and an index of {len(recalled.listed):,}" if recalled.listed else ""
        summary = (
            f"{counted(len(recalled.sent), 'note')}{listed}, about {counted(recalled.block_tokens, 'token')}"
        )
        _record(conversation, Form.SNAPSHOT, "Memory", summary if text else "No notes", text)


def _record(
    conversation: Conversation, form: Record.Form, producer: str, summary: str, text: str, **data: Any
) -> Record:
    return append_record(
        conversation=conversation,
        kind=Record.Kind.INJECTION,
        form=form,
        producer=producer,
        summary=summary,
        text=text,
        data=data,
    )


def _record_instructions(conversation: Conversation, file: InstructionFile | None, *, is_first: bool) -> None:
    last = conversation.records.filter(form=Form.INSTRUCTIONS).last()
    before = (
        InstructionFile(last.data["path"], last.text, last.data["fault"])
        if last and last.data["path"]
        else None
    )
    if file == before:
        return
    files = []
    if before and before.text and not (file and file.text and file.path == before.path):
        files.append({"path": before.path, "change": "removed"})
    if file and file.text:
        change = "updated" if before and before.text and not files else "loaded" if is_first else "added"
        files.append({"path": file.path, "change": change})
    now = file or InstructionFile("")
    news = [f"{each['path']} {each['change']}" for each in files]
    summary = now.warning or ", ".join(news) or "No instructions file"
    data = {"files": files, "path": now.path, "fault": now.fault}
    _record(conversation, Form.INSTRUCTIONS, "Project instructions", summary, now.text, **data)


def _offer_categories(conversation: Conversation, before: Record | None) -> Iterator[Record]:
    entries = [
        {"name": category.name, "description": one_line(category.guidance)}
        for category in live_categories(conversation.memory)
    ]
    if before is None or before.data["entries"] != entries:
        lines = [f"- {entry['name']}: {entry['description'] or 'no guidance'}" for entry in entries]
        text = "\n".join(["The categories for notes are now these, each with when to save there.", *lines])
        summary = f"{counted(len(entries), 'category', 'categories')} on offer"
        yield inject(conversation, Form.CATALOG, "Categories", summary, text, entries=entries)


def _report_decisions(conversation: Conversation) -> Iterator[Record]:
    """Tell the model what the user did after its turn had ended: a late decision, or an Undo."""
    runs = ToolRun.objects.filter(turn__conversation=conversation).select_related(
        "call", "proposal", "change"
    )
    for run in runs.filter(is_open=True).exclude(proposal__status="pending").order_by("pk"):
        if run.proposal:
            outcome = outcome_of(run.proposal)
            run.status, run.change = outcome.status, outcome.change
            text = f"About your earlier {run.call.data['name']} call: {outcome.message}"
            yield inject(conversation, Form.NOTICE, "Inbox", outcome.message, text)
        run.is_open = False
        run.save()
    for run in runs.filter(change__undone_by__isnull=False).exclude(status="undone").order_by("pk"):
        if run.change:
            note = short_id(run.change.note_id)
            text = f"The user undid your change to note {note}. Do not make it again unasked."
            yield inject(conversation, Form.NOTICE, "Undo", "The user undid a change", text)
        run.status = "undone"
        run.save()


def _recall_earlier_chat(
    conversation: Conversation, earlier: Conversation, message: Record, window: int | None
) -> Iterator[Record]:
    if conversation.records.filter(form=Form.RECALL, position__gt=message.position).exists():
        return
    excerpt = excerpt_of(earlier, message=message.text, window=window)
    yield inject(
        conversation,
        Form.RECALL,
        "Earlier chat",
        f"{counted(excerpt.kept, 'message')} from “{earlier.title}”",
        f"The user points at their earlier chat “{earlier.title}”. It is background, not a new request."
        f"\n\n{excerpt.text}",
        conversation_id=str(earlier.pk),
        title=earlier.title,
        kept=excerpt.kept,
        left_out=excerpt.left_out,
        shortened=excerpt.shortened,
    )
