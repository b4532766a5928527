"""The turn loop: ask the model, run its tools, and go on until it has answered or must wait for the user."""

from dataclasses import replace
from typing import Any

from memoryapp.chat.commands import parse_command
from memoryapp.chat.compacting import compaction
from memoryapp.chat.requests import briefing, history, sizes
from memoryapp.chat.requests.drafts import Draft, draft_request
from memoryapp.chat.requests.project_files import read_instructions
from memoryapp.chat.running import tool_runs
from memoryapp.chat.running.calling import call_model
from memoryapp.chat.running.leases import Lease
from memoryapp.chat.setup.connections import ActiveModel, active_model, learn_from
from memoryapp.context.records import append_record
from memoryapp.errors import Code, Refusal
from memoryapp.llm.types import ErrorKind, ModelError, Reply
from memoryapp.memory.categories import live_categories
from memoryapp.models import ModelCall, Record, Turn

STEPS_PER_TURN = 10
CALLS_PER_REPLY = 100
NO_MODEL = "No model is set up yet. Choose one on the Models page, then retry."
_ENDINGS = {
    "max_tokens": "The answer reached its length limit. Ask the model to go on.",
    "refused": "The model declined to answer.",
}


def run_turn(lease: Lease) -> None:
    """Leaves the turn finished or waiting, or raises LeaseLost."""
    work = _Work(lease)
    try:
        if lease.turn.kind == Turn.Kind.HAND_OVER:
            compaction.hand_over(lease, work.model())
            lease.finish(Turn.State.DONE)
        elif lease.turn.kind == Turn.Kind.COMPACT:
            compacted = work.compact(work.model(), automatic=False)
            lease.finish(Turn.State.DONE, "" if compacted else "There is nothing to compact yet.")
        else:
            work.answer()
    except (ModelError, Refusal) as error:
        lease.finish(Turn.State.FAILED, error.message)


class _Work:
    def __init__(self, lease: Lease) -> None:
        self.lease = lease
        self.turn = lease.turn
        self.conversation = lease.conversation
        # Each is tried at most once, so that nothing can loop.
        self.has_compacted = False
        self.has_overflowed = False
        self.tools_refused = False

    def answer(self) -> None:
        tool_runs.hear_decisions(self.lease)
        was_command = self._run_command(plain=False)
        while not self._waits():
            if was_command:
                return self.lease.finish(Turn.State.DONE)
            if self.turn.steps >= STEPS_PER_TURN or tool_runs.is_going_round(self.turn):
                raise Refusal(
                    Code.LIMIT_REACHED, "The model kept calling tools without answering, so it was stopped."
                )
            model = self.model()
            if not model.supports_tools and self._run_command(plain=True) and self._waits():
                break
            if (reply := self._ask(model)) and not reply.tool_calls:
                silent = not reply.text.strip() and not self.turn.tool_runs.exists()
                remark = _ENDINGS.get(reply.end, "The model sent an empty answer." if silent else "")
                return self.lease.finish(Turn.State.DONE, remark)
        with self.lease.held(state=Turn.State.WAITING, lease=None, lease_until=None):
            return None

    def model(self) -> ActiveModel:
        """Settings, the project and the model are read afresh, so that a change applies from this step."""
        self.conversation.refresh_from_db()
        model = active_model(self.conversation.memory)
        if model is None:
            raise Refusal(Code.UNAVAILABLE, NO_MODEL)
        return replace(model, supports_tools=False) if self.tools_refused else model

    def compact(self, model: ActiveModel, *, automatic: bool, window: int | None = None) -> bool:
        self.has_compacted = True
        return compaction.compact(
            self.lease,
            model,
            measure=lambda: self._draft(model, dry_run=True),
            automatic=automatic,
            window=window or model.window,
        )

    def _waits(self) -> bool:
        return self.turn.tool_runs.filter(is_open=True).exists()

    def _run_command(self, *, plain: bool) -> bool:
        """Whether the message is a command. It is run once, however often its answer is retried."""
        message = self.turn.message
        names = [category.name for category in live_categories(self.conversation.memory)]
        command = parse_command(message.text, plain=plain, categories=names) if message else None
        if message and command and not message.turns.filter(tool_runs__isnull=False).exists():
            tool_runs.run_command(self.lease, command)
        return command is not None

    def _ask(self, model: ActiveModel) -> Reply | None:
        """One step. None when the request has to be made again in another form."""
        self._make_room(model)
        draft = self._draft(model, dry_run=False)
        with self.lease.held():
            briefing.record_memory(self.conversation, draft.recalled)
        try:
            reply, call = call_model(
                self.lease,
                model,
                purpose=ModelCall.Purpose.MAIN,
                system=draft.system,
                messages=draft.messages,
                tools=draft.tools,
                max_tokens=sizes.answer_room(draft.size, model.window),
                receipt=draft.recalled.receipt,
            )
        except ModelError as error:
            self._recover(error, model, draft)
            return None
        tool_runs.run_calls(self.lease, self._record(reply, call))
        return reply

    def _draft(self, model: ActiveModel, *, dry_run: bool) -> Draft:
        file = read_instructions(self.conversation.project, room=model.window and model.window // 2)
        system = briefing.system_prompt(self.conversation, model, file)
        if self.turn.kind == Turn.Kind.ANSWER:
            with self.lease.held():
                briefing.record_system(self.conversation, system, file)
                if self.turn.steps == 0 or self.has_compacted:
                    briefing.brief(self.turn, model, history.records_in_context(self.conversation))
        return draft_request(self.conversation, model, system=system, dry_run=dry_run)

    def _make_room(self, model: ActiveModel) -> None:
        if model.window is None:
            return
        draft = self._draft(model, dry_run=True)
        if not self.has_compacted and compaction.is_due(draft, model.window):
            try:
                self.compact(model, automatic=True)
            except ModelError:
                if not sizes.fits(draft.size, model.window):
                    raise
            draft = self._draft(model, dry_run=True)
        if not sizes.fits(draft.estimate, model.window):
            raise compaction.too_large(draft, model.window)

    def _recover(self, error: ModelError, model: ActiveModel, draft: Draft) -> None:
        """Raises, unless asking once more can succeed."""
        learn_from(self.conversation.memory, error)
        if error.kind == ErrorKind.NO_TOOLS and model.supports_tools:
            self.tools_refused = True
            return
        if error.kind != ErrorKind.OVERFLOW:
            raise error
        # The server has just shown that its window is no larger than this request.
        window = min(filter(None, [error.window, model.window, max(draft.size, sizes.SMALLEST_WINDOW)]))
        if self.has_overflowed or not self.compact(model, automatic=True, window=window):
            raise compaction.too_large(draft, error.window)
        self.has_overflowed = True

    def _record(self, reply: Reply, call: ModelCall) -> list[Record]:
        """Returns the records of its tool calls."""
        about: dict[str, Any] = {"conversation": self.conversation, "call": call}
        thinking = {"thinking": reply.thinking} if reply.thinking else {}
        self.turn.steps += 1
        with self.lease.held(text="", steps=self.turn.steps):
            if reply.reasoning:
                append_record(**about, kind=Record.Kind.REASONING, text=reply.reasoning)
            if reply.text.strip():
                append_record(
                    **about,
                    kind=Record.Kind.ASSISTANT,
                    text=reply.text,
                    data=thinking,
                    is_final=not reply.tool_calls,
                )
                thinking = {}
            return [
                append_record(
                    **about,
                    kind=Record.Kind.TOOL_CALL,
                    text=tool_call.arguments,
                    data={"id": tool_call.id, "name": tool_call.name, **({} if index else thinking)},
                )
                for index, tool_call in enumerate(reply.tool_calls[:CALLS_PER_REPLY])
            ]
