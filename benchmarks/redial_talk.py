"""How `chat` takes what real seekers said in ReDial, after the first suggestion.

python benchmarks/redial_talk.py REDIAL_JSONL FILMS_FOLDER [--half first|second] [--show N]

Each message is put to a conversation whose last list is the films that the recommender named last. The patterns were
written from the first half of the dialogues. Likes and dislikes are checked against the seekers' own answers to
ReDial's questionnaire. A stray topic is free text that a message adds to the wishes; some of those are real wishes.
"""

import argparse
import html
import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from recgraph.graphs import Context
from recgraph.graphs.conversation.state import new_conversation
from recgraph.graphs.methods.shield.chat import graph
from recgraph.graphs.runtime.resources import Resources
from recgraph.recsys.engine.base import Engine
from recgraph.recsys.grammar.parse import parse_request

_MENTION = re.compile(r"@(\d+)")
_OPINION_BY_ANSWER = {0: "disliked", 1: "liked"}
"""The codes of ReDial's questionnaire, but for 2, which means that the seeker didn't say."""


def iter_seeker_messages(dialogue: dict[str, Any], engine: Engine) -> Iterator[tuple[str, list[str], dict[str, str]]]:
    """Yield the seeker's messages that follow a suggestion.

    Each comes with the ids of the films suggested last, and the seeker's opinions in the questionnaire,
    by item id.
    """
    titles = {}
    id_by_mention = {}
    for mention, title in (dialogue["movieMentions"] or {}).items():
        if not title:
            continue
        titles[mention] = " ".join(title.split())
        if rows := engine.title_index.find(titles[mention]):
            id_by_mention[mention] = engine.ids(rows)[0]
    opinions = {}
    for mention, answers in (dialogue["initiatorQuestions"] or {}).items():
        if mention in id_by_mention and answers["liked"] in _OPINION_BY_ANSWER:
            opinions[id_by_mention[mention]] = _OPINION_BY_ANSWER[answers["liked"]]

    last_list: list[str] = []
    for message in dialogue["messages"]:
        text = html.unescape(message["text"])
        if message["senderWorkerId"] != dialogue["initiatorWorkerId"]:
            mentions = _MENTION.findall(text)
            if mentions:
                last_list = [id_by_mention[mention] for mention in mentions if mention in id_by_mention]
        elif last_list:
            yield _MENTION.sub(lambda match: titles.get(match[1], ""), text), last_list, opinions


def understand_message(text: str, last_list: list[str], data_name: str, context: Context) -> dict[str, Any]:
    """Run a turn only as far as the "listen" node, and return its draft of the conversation."""
    conversation = new_conversation(None, data_name) | {"listed": dict.fromkeys(last_list, "")}
    inputs: Any = {"messages": [{"role": "user", "content": text}], "conversation": conversation}
    state: Any = graph.invoke(inputs, context=context, interrupt_after="listen", output_keys=["draft"])
    return state["draft"]


def count_outcomes(dialogues: list[dict[str, Any]], data: str, show: int) -> Counter[str]:
    """Count what the chat makes of the seekers' messages, and print the first `show` doubtful ones."""
    context = Context(data=data, model="none")
    resources = Resources(context)
    counts = Counter[str]()
    for dialogue in dialogues:
        for text, last_list, true_opinions in iter_seeker_messages(dialogue, resources.engine):
            draft = understand_message(text, last_list, resources.source.name, context)
            topics = draft["wishes"]["topics"]
            counts["messages"] += 1
            if topics:
                counts["topics"] += 1
            if parse_request(text, resources.engine.vocabulary)["query"]:
                counts["queries"] += 1

            wrong_opinions = []
            for item, opinion in draft["opinions"].items():
                if opinion == "seen" or item not in true_opinions:
                    continue
                counts[opinion] += 1
                if opinion != true_opinions[item]:
                    counts[f"wrongly {opinion}"] += 1
                    wrong_opinions.append(opinion)
            if show and (wrong_opinions or topics):
                show -= 1
                print(f"{text}  ->  {wrong_opinions or topics}")
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dialogues", type=Path)
    parser.add_argument("data")
    parser.add_argument("--half", choices=["first", "second"], default="second")
    parser.add_argument("--show", type=int, default=0, help="print so many of the messages in doubt")
    args = parser.parse_args()
    dialogues = [json.loads(line) for line in args.dialogues.read_text(encoding="utf-8").splitlines()]
    middle = len(dialogues) // 2
    halves = {"first": dialogues[:middle], "second": dialogues[middle:]}
    counts = count_outcomes(halves[args.half], args.data, args.show)

    total = counts["messages"]
    print(f"{total:,} messages: {counts['topics'] / total:.1%} add a topic")
    print(f"{counts['queries'] / total:.1%} would, if each were read as a request")
    for opinion in ("liked", "disliked"):
        wrong = counts[f"wrongly {opinion}"]
        print(f"{counts[opinion]} taken as {opinion}, of which the seeker's answers gainsay {wrong}")


if __name__ == "__main__":
    main()
