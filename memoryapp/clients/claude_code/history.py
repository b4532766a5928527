"""Claude Code's live history. Each line names its parent, and a rewind goes on from an earlier one."""

from difflib import SequenceMatcher
from pathlib import Path

from memoryapp.clients.history import NoHistory, lines_backwards, texts_in
from memoryapp.clients.hooks import Passage
from memoryapp.formats.loose import Json, as_dict, as_text

_COMPARED_LENGTH = 300
_ALIKE = 0.8


def live_history(log: Path, prompt: str) -> list[Passage]:
    """The log shows a rewind only after the next prompt's hook.

    A rewind hands the user their message back to edit. So where `prompt` is much like an earlier one, what
    came with that one is in doubt.
    """
    passages, asked = [], ""
    for line in _live_lines(log):
        attachment = as_dict(line.get("attachment"))
        if _is_prompt(line):
            asked = "\n".join(texts_in(_content(line)))
        elif attachment.get("type") == "hook_additional_context":
            in_doubt = attachment.get("hookEvent") == "UserPromptSubmit" and _is_alike(asked, prompt)
            passages += [Passage(text, in_doubt=in_doubt) for text in texts_in(attachment.get("content"))]
        for result in _results(line):
            passages += [Passage(text, from_tool=True) for text in texts_in(result.get("content"))]
    return passages


def _live_lines(log: Path) -> list[Json]:
    """From the start, or the last compaction, which has no parent either."""
    chain: set[str] = set()
    lines, wanted = [], ""
    for line in lines_backwards(log, holding=(b'"uuid"',)):
        own = as_text(line.get("uuid"))
        if not own or line.get("isSidechain") is True:
            continue
        lines.append(line)
        if own == wanted or not chain:
            chain.add(own)
            if not (wanted := as_text(line.get("parentUuid"))):
                break
    if not lines:
        raise NoHistory
    live: dict[str, Json] = {}
    for line in reversed(lines):
        # The results of parallel tool calls branch off too, and stay. A dropped branch opens with a turn.
        opens_turn = _is_prompt(line) or as_dict(line.get("attachment")).get("hookEvent") == "SessionStart"
        if line["uuid"] in chain or (as_text(line.get("parentUuid")) in live and not opens_turn):
            live[line["uuid"]] = line
    return list(live.values())


def _content(line: Json) -> object:
    return as_dict(line.get("message")).get("content")


def _results(line: Json) -> list[Json]:
    parts = content if isinstance(content := _content(line), list) else []
    return [part for part in parts if as_dict(part).get("type") == "tool_result"]


def _is_prompt(line: Json) -> bool:
    return line.get("type") == "user" and not line.get("isMeta") and not _results(line)


def _is_alike(earlier: str, prompt: str) -> bool:
    texts = (earlier[:_COMPARED_LENGTH], prompt[:_COMPARED_LENGTH])
    matcher = SequenceMatcher(None, *texts, autojunk=False)
    return all(texts) and matcher.quick_ratio() >= _ALIKE and matcher.ratio() >= _ALIKE
