"""When learning may run, and what it may spend."""

from datetime import timedelta

from django.conf import settings
from django.db.models import Sum
from django.utils import timezone

from memoryapp.errors import Code, Refusal
from memoryapp.memory.agents.guards import check_may_write, check_saves_on
from memoryapp.memory.agents.types import Caller
from memoryapp.models import Conversation, Memory
from memoryapp.models.agents import builtin_agent
from memoryapp.providers.connections import ActiveModel, active_model


def learner_for(conversation: Conversation) -> Caller:
    """What is learned goes under the name of the chat's agent."""
    agent = conversation.agent
    if agent is None or agent.is_owner:
        agent = builtin_agent(conversation.memory)
    agent.memory = conversation.memory
    return Caller(agent, conversation, conversation.project)


def check_may_learn(conversation: Conversation, *, requested: bool) -> ActiveModel:
    """The model to learn with, or the reason not to. Give it a freshly read conversation."""
    memory, caller = conversation.memory, learner_for(conversation)
    check_saves_on(memory)
    check_may_write(caller)
    if conversation.source != Conversation.Source.LOG and not caller.agent.learn_from_chats:
        message = f"Learning is off for {caller.agent.name}. Switch it on for that agent on the Agents page."
        raise Refusal(Code.FORBIDDEN, message)
    if caller.project and caller.project.removed_at:
        raise Refusal(
            Code.CONFLICT, "This chat's project was removed, so its notes would have nowhere to go."
        )
    model = active_model(memory)
    if model is None:
        raise Refusal(Code.UNAVAILABLE, "Learning needs a model. Set one up under Settings, Models.")
    is_foreign = conversation.source != Conversation.Source.CHAT and caller.agent.is_builtin
    unasked_is_fine = memory.learning_enabled and model.learns and not caller.agent.revoked_at
    if not requested and (
        is_foreign or conversation.source == Conversation.Source.LOG or not unasked_is_fine
    ):
        raise Refusal(Code.FORBIDDEN, "Automatic learning is off for this chat. Use Learn now.")
    return model


def check_daily_cap(memory: Memory, *, wanted: int = 1) -> None:
    recent = memory.learning_runs.filter(alive_at__gt=timezone.now() - timedelta(days=1))
    cap = settings.LEARNING_DAILY_TOKENS
    if (recent.aggregate(spent=Sum("tokens"))["spent"] or 0) + wanted > cap:
        message = f"Learning has reached its cap of {cap:,} tokens a day. The rest can be read tomorrow."
        raise Refusal(Code.LIMIT_REACHED, message)
