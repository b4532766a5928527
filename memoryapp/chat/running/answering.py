"""The turn loop: ask the model, run its tools, and go on until it has answered or must wait for the user."""

from dataclasses import replace
from typing import Any

from memoryapp.chat.commands import parse_command
from memoryapp.chat.requests import injections, sizes
from memoryapp.chat.requests.drafts import Draft, draft_request
from memoryapp.chat.requests.history import load_history
from memoryapp.chat.requests.project_files import read_instructions
from memoryapp.chat.running import compaction, tool_runs
from memoryapp.chat.running.calling import call_model
from memoryapp.chat.running.leases import Lease
from memoryapp.context.records import append_record
from memoryapp.errors import Code, Refusal
from memoryapp.llm.types import ErrorKind, ModelError, Reply
from memoryapp.memory.categories import live_categories
from memoryapp.models import Conversation, ModelCall, Record, Turn
from memoryapp.providers.connections import ActiveModel, active_model, learn_from, refresh_window

STEPS_PER_TURN = 10
CALLS_PER_REPLY = 100
NO_MODEL = "No model is set up yet. Choose one on the Models page, then retry."
NONE_IN_USE = "None of your models is in use. Choose Use beside one on the Models page, then retry."
_ENDINGS = {
    "max_tokens": "The answer reached its length limit. Ask the model to go on.",
    "refused": "The model declined to answer.",
}


def run_turn(lease: Lease) -> None:
    """Leaves the turn finished or waiting, or raises LeaseLost."""
    loop = _TurnLoop(lease)
    try:
        if lease.turn.kind == Turn.Kind.HAND_OVER:
            compaction.hand_over(lease, loop.model())
            lease.finish(Turn.State.DONE)
        elif lease.turn.kind == Turn.Kind.COMPACT:
            model = loop.model()
            compacted = loop.compact(model, loop.draft(model), automatic=False)
            lease.finish(Turn.State.DONE, "" if compacted else "There is nothing to compact yet.")
        else:
            loop.answer()
    except (ModelError, Refusal) as error:
        lease.finish(Turn.State.FAILED, error.message)


class _TurnLoop:
    def __init__(self, lease: Lease) -> None:
        self.lease = lease
        self.turn = lease.turn
        self.conversation = lease.conversation
        # A tool call waits for the user's decision.
        self.waits = False
        # Each is tried at most once, so that nothing can loop.
        self.has_compacted = False
        self.has_overflowed = False
        self.tools_refused = False

    def answer(self) -> None:
        self.waits = tool_runs.collect_decisions(self.lease)
        was_command = self._run_command(plain=False)
        while not self.waits:
            if was_command:
                return self.lease.finish(Turn.State.DONE)
            if self.turn.steps >= STEPS_PER_TURN or (self.turn.steps > 1 and tool_runs.is_looping(self.turn)):
                raise Refusal(
                    Code.LIMIT_REACHED, "The model kept calling tools without answering, so it was stopped."
                )
            model = self.model()
            if not model.supports_tools and self._run_command(plain=True) and self.waits:
                break
            if (reply := self._ask(model)) and not reply.tool_calls:
                silent = not reply.text.strip() and not self.turn.tool_runs.exists()
                remark = _ENDINGS.get(reply.end, "The model sent an empty answer." if silent else "")
                return self.lease.finish(Turn.State.DONE, remark)
        with self.lease.held(state=Turn.State.WAITING, lease=None, lease_until=None):
            return None

    def model(self) -> ActiveModel:
        """Settings, the project and the model are read afresh, so that a change applies from this step."""
        fresh = Conversation.objects.select_related("memory__tenant", "project", "agent")
        self.conversation.refresh_from_db(from_queryset=fresh)
        refresh_window(self.conversation.memory, self.lease.cancel)
        model = active_model(self.conversation.memory)
        if model is None:
            has_others = self.conversation.memory.tenant.model_connections.exists()
            raise Refusal(Code.UNAVAILABLE, NONE_IN_USE if has_others else NO_MODEL)
        return replace(model, supports_tools=False) if self.tools_refused else model

    def draft(self, model: ActiveModel) -> Draft:
        """The next request. An answer first records what the model is told besides the user's words."""
        conversation = self.conversation
        file = read_instructions(conversation.project, room=model.window and model.window // 2)
        system = injections.system_prompt(conversation, model, file)
        past = load_history(conversation)
        if self.turn.kind == Turn.Kind.ANSWER:
            with self.lease.held():
                injections.record_system(conversation, system, file)
                if self.turn.steps == 0 or self.has_compacted:
                    past.records.extend(injections.inject_updates(self.turn, model, past.records))
        return draft_request(conversation, model, system=system, past=past)

    def compact(
        self, model: ActiveModel, before: Draft, *, automatic: bool, window: int | None = None
    ) -> Draft | None:
        """The request as it is afterwards, or None when there was nothing to compact."""
        self.has_compacted = True
        done = compaction.compact(
            self.lease, model, before, automatic=automatic, window=window or model.window
        )
        if done is None:
            return None
        after = self.draft(model)
        with self.lease.held():
            done.post_tokens_estimate = after.estimate
            done.save(update_fields=["post_tokens_estimate"])
        return after

    def _run_command(self, *, plain: bool) -> bool:
        """Whether the message is a command. It is run once, however often its answer is retried."""
        message = self.turn.message
        names = live_categories(self.conversation.memory).values_list("name", flat=True)
        command = parse_command(message.text, plain=plain, categories=names) if message else None
        if message and command and not message.turns.filter(tool_runs__isnull=False).exists():
            self.waits |= tool_runs.run_command(self.lease, command)
        return command is not None

    def _ask(self, model: ActiveModel) -> Reply | None:
        """One step. None when the request has to be made again in another form."""
        draft = self._draft_that_fits(model)
        with self.lease.held():
            draft.recalled.save()
            injections.record_memory(self.conversation, draft.recalled)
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
        if calls := self._record(reply, call):
            self.waits = tool_runs.run_calls(self.lease, calls)
        return reply

    def _draft_that_fits(self, model: ActiveModel) -> Draft:
        draft = self.draft(model)
        if model.window is None:
            return draft
        if not self.has_compacted and compaction.is_due(draft, model.window):
            try:
                draft = self.compact(model, draft, automatic=True) or draft
            except ModelError:
                if not sizes.fits(draft.size, model.window):
                    raise
                # The user may have withdrawn a note while the model was failing.
                draft = self.draft(model)
        if not sizes.fits(draft.estimate, model.window):
            raise compaction.too_large(draft, model.window)
        return draft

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
        if self.has_overflowed or not self.compact(model, draft, automatic=True, window=window):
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
