"""How the model's window is shared out, and when history has to give way."""

from collections.abc import Iterator, Sequence

from memoryapp.text import CHARACTERS_PER_TOKEN, estimate_tokens

COMPACT_AT = 0.85
# With less room than this for an answer, a request does not fit.
SHORTEST_ANSWER = 128
LONG_ANSWER = 8_192
RECENT_TURNS = 2
# Stands in for a window that nobody knows, where a size has to be chosen.
MODEST_WINDOW = 16_000
SMALLEST_WINDOW = 2_000
# Stands where text was left out.
GAP = "[…]"


def fits(size: int, window: int) -> bool:
    return size + SHORTEST_ANSWER <= window


def answer_room(size: int, window: int | None) -> int | None:
    """A limit only where room is short: some servers refuse a request whose answer could overflow.

    Otherwise the provider's own applies, since a model may refuse a limit that is higher than its own.
    """
    room = LONG_ANSWER if window is None else (window - size) * 2 // 3
    return None if room >= LONG_ANSWER else max(SHORTEST_ANSWER, room)


def summary_room(window: int) -> int:
    return min(2_000, window // 10)


def turns_to_compact(sizes: Sequence[int], *, window: int, keep_recent: bool = True) -> int:
    """How many of the finished turns, oldest first, go into the summary. The recent ones stay as they are."""
    room = window // 5 if keep_recent else 0
    kept = 0
    for size in reversed(sizes[1:][-RECENT_TURNS:]):
        room -= size
        if room < 0:
            break
        kept += 1
    return len(sizes) - kept


def head_of(text: str, tokens: int) -> str:
    """The longest start of the text that counts as no more than this, ending between words if it can."""
    head = text[: max(tokens, 1) * CHARACTERS_PER_TOKEN]
    while (excess := estimate_tokens(head) - max(tokens, 1)) > 0:
        head = head[:-excess]
    if len(head) < len(text):
        gap = max(head.rfind("\n"), head.rfind(" "))
        if gap > len(head) * 0.8:
            return head[: gap + 1]
    return head


def pieces_of(text: str, tokens: int) -> Iterator[str]:
    while text:
        piece = head_of(text, tokens)
        yield piece
        text = text[len(piece) :]


def cut_to(text: str, tokens: int) -> str:
    head = head_of(text, tokens)
    return text if head == text else f"{head.rstrip()} {GAP}"


def ends_of(text: str, tokens: int) -> str:
    """A long text by its start and its end."""
    if estimate_tokens(text) <= tokens:
        return text
    half = (tokens - 3) // 2
    return f"{head_of(text, half).rstrip()} {GAP} {head_of(text[::-1], half)[::-1].lstrip()}"
