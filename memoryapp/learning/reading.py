"""One run. Each passage's notes commit together with the cursor, so a kill loses and doubles nothing."""

import json
import logging
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from uuid import UUID

from django.db import DatabaseError, connections
from django.db.models import F
from django.utils import timezone

from memoryapp.chat.requests.sizes import answer_room
from memoryapp.context.calls import finish_call, start_call
from memoryapp.errors import Code, Refusal
from memoryapp.learning import questions
from memoryapp.learning.conditions import check_daily_cap, check_may_learn, learner_for
from memoryapp.learning.passages import Passage, Surroundings, next_passage
from memoryapp.learning.vetting import Vetted, keep, vet
from memoryapp.llm.adapting import ASKED_AGAIN
from memoryapp.llm.types import Json, ModelError, Reply
from memoryapp.memory.agents.types import Outcome, Status
from memoryapp.memory.categories import live_categories
from memoryapp.memory.locking import locked, touch
from memoryapp.models import Conversation, LearningRun, ModelCall
from memoryapp.models.transactions import write_transaction
from memoryapp.providers.connections import ActiveModel, learn_from, refresh_window
from memoryapp.text import estimate_tokens, storable

logger = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 5
REPLY_TOKENS = 2_000
TRIES_PER_PASSAGE = 2
CUT_OFF = (
    "The model's reply was cut off at its length limit, twice, so these messages stay unread. "
    "Try again, or choose a larger window or another model."
)

State = LearningRun.State


class Superseded(Exception):
    """The run has passed to another worker."""


def carry_out_run(run_id: UUID) -> None:
    """Whoever claims the run reads it. For anyone else this does nothing."""
    with write_transaction():
        queued = LearningRun.objects.filter(pk=run_id, state=State.QUEUED)
        if not queued.update(state=State.RUNNING, attempt=F("attempt") + 1, alive_at=timezone.now()):
            return
        reading = Reading(LearningRun.objects.select_related("memory").get(pk=run_id))
    with suppress(Superseded):
        reading.finish(reading.read_all())


class Reading:
    def __init__(self, run: LearningRun) -> None:
        self.run, self.memory = run, run.memory
        self.superseded = threading.Event()

    def read_all(self) -> str:
        """Gives the reason why it stopped early, if it did."""
        try:
            with self._heartbeat():
                conversation, _ = self._look_again()
                refresh_window(self.memory, self.superseded)
                around = Surroundings(conversation)
                while self._read_passage(around):
                    pass
        except Refusal as refusal:
            return Outcome.refused(refusal).notice
        except ModelError as error:
            learn_from(self.memory, error)
            return error.message
        except Superseded:
            raise
        except Exception as error:
            # Not the message, which may quote a note; the task queue would store it, too.
            place = "".join(traceback.format_tb(error.__traceback__))
            logger.error("Learning run %s failed with %s:\n%s", self.run.pk, type(error).__name__, place)
            return "Learning met a fault, which is in the server's log. Nothing was lost."
        return ""

    def finish(self, error: str) -> None:
        with locked(self.memory):
            state = State.FAILED if error else State.DONE
            self._update(state=state, error=storable(error), finished_at=timezone.now())
            touch(self.memory)

    def _read_passage(self, around: Surroundings) -> bool:
        conversation, model = self._look_again()
        passage = next_passage(conversation, around, window=model.window)
        if passage is None:
            return False
        worth_keeping = self._vetted_in(passage, conversation, model) if passage.user_lines else []
        with locked(self.memory):
            # The settings may have changed while the model was thinking.
            conversation, _ = self._look_again()
            cursor = Conversation.objects.filter(pk=conversation.pk, learned_through=passage.after)
            if cursor.update(learned_through=passage.through):
                caller = learner_for(conversation)
                outcomes = [
                    kept for vetted in worth_keeping or [] if (kept := keep(caller=caller, vetted=vetted))
                ]
                self._update(
                    saved=F("saved") + sum(outcome.change is not None for outcome in outcomes),
                    proposed=F("proposed")
                    + len({o.proposal for o in outcomes if o.status == Status.PENDING}),
                    passed_over=F("passed_over") + (len(passage.lines) if worth_keeping is None else 0),
                )
        return True

    def _look_again(self) -> tuple[Conversation, ActiveModel]:
        self.memory.refresh_from_db()
        chats = self.memory.conversations.select_related("agent", "project")
        conversation = chats.filter(learning_runs=self.run).first()
        if conversation is None:
            raise Refusal(Code.NOT_FOUND, "The chat was deleted.")
        return conversation, check_may_learn(conversation, requested=self.run.requested)

    def _vetted_in(
        self, passage: Passage, conversation: Conversation, model: ActiveModel
    ) -> list[Vetted] | None:
        """None when no reply could be read. The passage is then passed over, lest it block all later ones."""

        def compare(old: str, new: str) -> str:
            return questions.read_verdict(self._ask(questions.ask_to_compare(old, new), conversation, model))

        is_about_code = conversation.project or conversation.source != Conversation.Source.CHAT
        lists = ["quotes"] * bool(passage.earlier) + ["paths", "commands"] * bool(is_about_code)
        question = questions.ask_for_notes(
            passage.transcript, list(live_categories(self.memory)), self.memory.today(), lists=lists
        )
        for _ in range(TRIES_PER_PASSAGE):
            candidates = questions.read_notes(self._ask(question, conversation, model))
            if candidates is not None:
                caller = learner_for(conversation)
                vetted = (
                    vet(caller=caller, passage=passage, candidate=c, compare=compare) for c in candidates
                )
                return list(filter(None, vetted))
        return None

    def _ask(self, question: questions.Question, conversation: Conversation, model: ActiveModel) -> str:
        texts = [
            question.system,
            json.dumps(question.schema),
            *(message.text for message in question.messages),
        ]
        estimate = sum(map(estimate_tokens, texts))
        usual = min(REPLY_TOKENS, (model.window or REPLY_TOKENS * 4) // 4)
        # Thinking counts against the limit, so a reply that was cut off gets all the room there is.
        for limit in (usual, answer_room(estimate, model.window)):
            reply = self._call(question, conversation, model, estimate=estimate, limit=limit)
            if reply.end != ModelCall.End.MAX_TOKENS:
                return reply.text
        raise Refusal(Code.LIMIT_REACHED, CUT_OFF)

    def _call(
        self,
        question: questions.Question,
        conversation: Conversation,
        model: ActiveModel,
        *,
        estimate: int,
        limit: int | None,
    ) -> Reply:
        # Charged beforehand, so that a call counts even if this process dies in it.
        with locked(self.memory):
            check_daily_cap(self.memory, wanted=estimate)
            self._update(tokens=F("tokens") + estimate)
        calls: list[ModelCall] = []

        def record(api: str, body: Json) -> None:
            if calls:
                finish_call(call=calls.pop(), end=ModelCall.End.ERROR, error=ASKED_AGAIN)
            details: dict[str, Any] = {"purpose": ModelCall.Purpose.LEARNING, "window": model.window}
            calls.append(
                start_call(conversation=conversation, api=api, body=body, model=model.name, **details)
            )

        try:
            reply = model.client.complete(
                system=question.system,
                messages=question.messages,
                json_schema=question.schema,
                max_tokens=limit,
                temperature=0,
                on_request=record,
                cancel=self.superseded,
            )
        except ModelError as error:
            for call in calls:
                finish_call(call=call, end=ModelCall.End.ERROR, error=error.message)
            raise
        for call in calls:
            finish_call(call=call, end=reply.end, response_id=reply.response_id, **vars(reply.usage))
        spent = (reply.usage.input_tokens or estimate) + (
            reply.usage.output_tokens or estimate_tokens(reply.text)
        )
        self._update(tokens=F("tokens") + (spent - estimate))
        return reply

    def _update(self, **fields: Any) -> None:
        """Write to the run, provided that it is still this worker's."""
        ours = LearningRun.objects.filter(pk=self.run.pk, state=State.RUNNING, attempt=self.run.attempt)
        with write_transaction():
            if not ours.update(alive_at=timezone.now(), **fields):
                self.superseded.set()
                raise Superseded

    @contextmanager
    def _heartbeat(self) -> Iterator[None]:
        """Shows the sweep that this worker lives, however long the model takes."""
        stop = threading.Event()

        def beat() -> None:
            while not stop.wait(HEARTBEAT_SECONDS):
                with suppress(Superseded, DatabaseError):
                    self._update()
                connections.close_all()

        thread = threading.Thread(target=beat, name="learning heartbeat", daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()
