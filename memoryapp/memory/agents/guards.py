"""What stops an agent. Each refusal gives it the cause and its next step; `notice` says it to the user."""

from memoryapp.errors import Code, Refusal
from memoryapp.formats.private import PLACEHOLDER, has_private
from memoryapp.formats.secrets import MASKED, find_secret
from memoryapp.memory.agents.figures import find_figure
from memoryapp.memory.agents.plans import Plan
from memoryapp.memory.agents.types import Caller, Writer
from memoryapp.models import Memory, Saves

HAND_IT_OVER = "Tell the user so, and give them the text, so that they can add it on the Memory page."


def refusal(code: Code, cause: str, *, agent: str, user: str, field: str | None = None) -> Refusal:
    return Refusal(code, f"{cause} {agent}", field=field, notice=f"{cause} {user}")


def private_chat() -> Refusal:
    return refusal(
        Code.FORBIDDEN,
        "This chat is private, so it gets no notes and saves none.",
        agent="Tell the user so, and go on without memory.",
        user="Use another chat, or the Memory page.",
    )


def check_not_private(caller: Caller) -> None:
    if caller.conversation and caller.conversation.private:
        raise private_chat()


def check_may_write(caller: Caller) -> Writer:
    check_not_private(caller)
    if caller.read_only or caller.agent.only_reads:
        raise refusal(
            Code.READ_ONLY,
            "Sub-agents, teammates and scheduled runs can only read memory.",
            agent="Pass this to the main agent, or put it in the run's summary.",
            user="Ask the main agent instead.",
        )
    return Writer(caller)


def check_memory_on(memory: Memory, *, next_step: str = HAND_IT_OVER) -> None:
    if not memory.enabled:
        raise refusal(Code.MEMORY_OFF, "Memory is off.", agent=next_step, user="Switch it on in Settings.")


def check_saves_on(memory: Memory) -> None:
    check_memory_on(memory)
    if memory.saves == Saves.OFF:
        raise refusal(
            Code.SAVES_OFF,
            "Agent saves are off.",
            agent=HAND_IT_OVER,
            user="Add the note on the Memory page, or change Agent saves in Settings.",
        )


def check_no_secret(*texts: str) -> None:
    """A built-in chat's calls are recorded before they run, so here they have a mask in its place."""
    for text in texts:
        if has_private(text) or PLACEHOLDER in text:
            raise refusal(
                Code.SECRET,
                "The note holds text that is marked as private, which is never stored.",
                agent="Leave that text out, and don't reword it.",
                user="Leave it out.",
                field="text",
            )
        if secret := "masked" if MASKED in text else find_secret(text):
            raise refusal(
                Code.SECRET,
                f"The note seems to hold a secret ({secret}), and notes are sent to models.",
                agent="Leave the secret out. You may save where it is kept.",
                user="Leave the secret out.",
                field="text",
            )


def figure_in(plan: Plan) -> str | None:
    """What its new wording seems to hold, where figures are kept out. Learning always keeps them out."""
    if not (plan.proposal.learned or plan.proposal.memory.figures_rule_applies):
        return None
    return next(filter(None, map(find_figure, plan.new_wording)), None)


def check_no_figures(plan: Plan) -> None:
    """Patterns can't tell data from a setting, so a match is refused only where an admin wants that."""
    if (figure := figure_in(plan)) and plan.proposal.memory.tenant.enforce_figures_rule:
        raise refusal(
            Code.FIGURES,
            f"The note seems to hold {figure}, and an admin enforces “Keep figures and definitions out”.",
            agent="Tell the user that this isn't kept.",
            user="Formats, such as “in millions”, can be saved.",
            field="text",
        )


def no_project() -> Refusal:
    cause = "This chat has no project."
    return refusal(
        Code.NO_PROJECT, cause, agent="Save it as global.", user="Save it as Global.", field="scope"
    )


def denied_before() -> Refusal:
    return refusal(
        Code.DENIED_BEFORE,
        "This was denied before.",
        agent="Don't propose it again unless the user asks you to.",
        user="Use /remember or /forget to ask for it.",
    )
