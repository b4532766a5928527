"""How many standing instructions the compaction check recognises, and how many it carries over."""

import json

from memoryapp.chat.requests.standing import worth_keeping
from tests.support.data import PUBLIC_DATA

# Model-written and model-labelled. The patterns for instructions were not fitted to them.
INSTRUCTIONS = """\
Stick to the standard library.
I want every function to have a type hint.
No semicolons in the JavaScript.
Our team spells it "e-mail", with the hyphen.
Hold off on refactoring unless I ask.
When in doubt, ask me rather than guess.
You're talking to a nurse, so medical terms are fine.
Please refrain from suggesting paid tools.
Amounts are in Swiss francs throughout.
It's important that nothing gets deleted.
Pretend you are a grumpy editor for the rest of this chat.
Percentages to one decimal place.
I read on a phone, so wide tables are useless to me.
Do not mention competitors by name.
Each commit gets a ticket number in its subject.
Treat warnings as errors.
Let's keep this formal.
Go light on the adjectives.
Anything touching billing needs my sign-off.
Respond in Spanish from this point.
Exclamation marks drive me up the wall.
Give me the command first and the explanation after.
We deploy on Tuesdays only.
Assume Python 3.11.
I don't want to see any more disclaimers.
Quote line numbers when you refer to code.
The word "delve" is banned.
Two spaces for indentation.
If a test fails, stop and tell me.
Sources go at the bottom, as a numbered list.""".splitlines()


def report(name, texts):
    recognised = sum(any(sentence.is_instruction for sentence in worth_keeping(text)) for text in texts)
    carried = sum(any(worth_keeping(text)) for text in texts)
    print(f"{name}: of {len(texts)}, {recognised} recognised as instructions and {carried} carried over")


def main():
    report("Model-written instructions", INSTRUCTIONS)
    folder = PUBLIC_DATA / "recall"
    if not folder.is_dir():
        return print(f"The rest needs the public data at {folder}.")
    stores = json.loads((folder / "prefeval.json").read_text())
    asked = [(store["notes"], query) for store in stores for query in store["queries"]]
    report("PrefEval preferences", [notes[index] for notes, query in asked for index in query["relevant"]])
    return report("PrefEval questions, where none is best", [query["text"] for _, query in asked])


if __name__ == "__main__":
    main()
