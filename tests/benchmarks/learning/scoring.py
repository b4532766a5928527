import re
from collections import Counter

from memoryapp.accounts.people import add_member, owner_memory
from memoryapp.models import Record, User
from tests.benchmarks.learning.chats import CHATS
from tests.support.learning import learn
from tests.support.talk import Talk, configure


def score(kept, wanted):
    """A note is right if it holds a wanted pattern that no earlier note has accounted for."""
    missing, right = set(wanted), 0
    for text in kept:
        matched = {pattern for pattern in missing if re.search(pattern, text, re.IGNORECASE)}
        right += bool(matched)
        missing -= matched
    return Counter(kept=len(kept), right=right, wanted=len(wanted), found=len(wanted) - len(missing))


def run_chat(chat):
    """The whole path, in an empty memory that saves without asking."""
    user = User.objects.create_user(f"person{User.objects.count()}")
    memory = add_member(user=user, tenant=owner_memory().tenant)
    configure(memory, saves="auto")
    talk = Talk(memory)
    talk.user(chat.user)
    if chat.tool_result:
        talk.record(Record.Kind.TOOL_RESULT, chat.tool_result)
    talk.answer(chat.answer)
    run = learn(talk.conversation)
    if run.error:
        raise SystemExit(run.error)
    return list(memory.proposals.all()), run


def report(verbose):
    total, unasked = Counter(), Counter()
    print(f"{'':34}{'chats':>6}{'wanted':>8}{'found':>7}{'kept':>6}{'wrong':>7}")
    for group, chats in CHATS.items():
        counts = Counter()
        for chat in chats:
            proposals, run = run_chat(chat)
            counts += score([one.text for one in proposals], chat.wanted)
            counts += Counter(chats=1, unreadable=bool(run.passed_over))
            unasked += score([one.text for one in proposals if one.automatic], chat.wanted)
            if verbose:
                print(f"  {chat.user} -> {[(one.text, one.status) for one in proposals]}")
        wrong = counts["kept"] - counts["right"]
        print(
            f"{group:34}{counts['chats']:6}{counts['wanted']:8}{counts['found']:7}{counts['kept']:6}{wrong:7}"
        )
        total += counts
    for label, counts in (("Saved or proposed", total), ("Saved without asking", unasked)):
        precision, recall = _share(counts["right"], counts["kept"]), _share(counts["found"], counts["wanted"])
        print(f"{label}: precision {precision}, recall {recall}")
    print(f"Chats with no readable reply: {total['unreadable']} of {total['chats']}")


def _share(part, whole):
    return f"{part}/{whole} ({part / whole:.0%})" if whole else "undefined"
