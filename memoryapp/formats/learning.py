"""What the skill and the background learner are both told, and how a user calls the skill."""

import re

SKILL = "memoryapp-learn"
WORTH_KEEPING = """\
Worth keeping is what the user would otherwise have to say again in a later conversation: a lasting \
preference, a routine that they keep asking for, a correction that will hold next time, a fact about them or \
their project, a decision that stands, or a lesson learned.
Not worth keeping: a one-off task or question, a permission given once, a decision that was later reversed, \
bare assent such as "go ahead", passing state such as a branch or a pull request's number, anything pasted \
(a log, a review, a plan) or written by a program, secrets, values from data, and what business terms mean."""

# Clients take / only at the start, and $ anywhere. One that puts the skill's text in the message's place
# starts it with the skill's heading.
_CALL = re.compile(rf"(?:\A\s*(?:# |<command-\w+>)?/|\A<command-message>|(?<!\S)\$){SKILL}(?![\w-])")


def calls_skill(message: str) -> bool:
    return _CALL.search(message) is not None
