"""Search finds all that the user typed and all that the agent said to them, wherever a client puts it."""

import pytest

from memoryapp.context.records import conversation_for
from tests.support.logs import Claude, Codex, add_log
from tests.support.requests import exchange, tool_round, user

REFUSAL = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"
ANSWER = 'User has answered your questions: "Which?"="The heron one". You can now continue with them in mind.'
TYPED = "Check the heron too"


def uses(name, **arguments):
    return Claude.reply("a", 9, [{"type": "tool_use", "id": "t", "name": name, "input": arguments}])


def queue(operation, content=None):
    return Claude.line("queue-operation", operation=operation, content=content)


def roles(api, query="heron"):
    return [item["role"] for item in api.get("/search", q=query).json()["items"]]


ATTACHED = Claude.line("attachment", attachment={"type": "queued_command", "prompt": TYPED})


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([Claude.reply("a", 9, "The heron is fixed.")], ["assistant"]),
        ([Claude.reply("a", 9, "First the heron."), *Claude.tool_round("a", 9, "heron")], ["assistant"]),
        ([uses("ExitPlanMode", plan="Move the heron.")], ["assistant"]),
        ([uses("AskUserQuestion", questions=[{"question": "Keep the heron?"}])], ["assistant"]),
        ([Claude.user("<goal>Move the heron</goal>")], ["user"]),
        ([Claude.user("[BUG FIX] The heron is late")], ["user"]),
        ([Claude.user("<bash-input>ls heron</bash-input>")], ["user"]),
        ([Claude.user("<command-name>/fix</command-name><command-args>a < heron</command-args>")], ["user"]),
        (Claude.tool_round("a", 9, f"{REFUSAL}use the heron"), ["user"]),
        (Claude.tool_round("a", 9, ANSWER, "AskUserQuestion"), ["user"]),
        ([queue("enqueue", TYPED), queue("remove")], ["user"]),
        ([queue("enqueue", TYPED), queue("remove"), ATTACHED], ["user"]),
        ([queue("enqueue", TYPED), ATTACHED, queue("remove")], ["user"]),
        ([queue("enqueue", TYPED), queue("dequeue"), Claude.user(TYPED)], ["user"]),
        (
            [Claude.line("custom-title", customTitle="Heron work"), Claude.line("ai-title", aiTitle="Other")],
            ["title"],
        ),
        ([Claude.user("<system-reminder>heron</system-reminder>"), uses("Bash", command="heron")], []),
        ([Claude.user("<system_instruction>heron</system_instruction>")], []),
        ([Claude.user("[SYSTEM NOTIFICATION - NOT USER INPUT] heron")], []),
    ],
)
def test_what_was_said_is_found_once_and_what_a_client_added_is_not(memory, api, lines, expected):
    add_log(memory, [Claude.user("Begin"), *lines])
    assert roles(api) == expected
    assert roles(api, "begin proceed") == ["user"]


def test_the_same_is_found_through_the_gateway_and_in_codexs_log(memory, api):
    session = conversation_for(memory=memory, external_id="through", source="gateway")
    exchange(session, [user("<goal>An egret</goal>"), *tool_round("Edit", f"{REFUSAL}a crane")], "Done.")
    add_log(memory, [Codex.meta(), Codex.message("user", "<goal>A heron</goal>")])
    assert roles(api, "egret crane heron") == ["user"] * 3


def test_a_title_is_found_while_it_stands_and_opens_its_conversation(memory, api, owner_client):
    log = [Claude.user("Begin"), Claude.line("custom-title", customTitle="Heron work")]
    conversation = add_log(memory, log).conversation
    assert f"/inspector/{conversation.pk}/" in owner_client.get("/inspector/search/?q=heron").text
    memory.conversations.update(title="Egret work")
    assert (roles(api), roles(api, "egret")) == ([], ["title"])
    memory.conversations.update(private=True)
    assert roles(api, "egret") == []
    memory.conversations.update(private=False, expired_at=conversation.created_at)
    assert roles(api, "egret") == []
