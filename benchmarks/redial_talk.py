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


def messages(dialogue: dict[str, Any], engine: Engine) -> Iterator[tuple[str, list[str], dict[str, str]]]:
    """Each of the seeker's, with the last list and what they said afterwards of each film."""
    titles = {key: " ".join(title.split()) for key, title in (dialogue["movieMentions"] or {}).items() if title}
    ids = {key: engine.ids(rows)[0] for key, title in titles.items() if (rows := engine.title_index.find(title))}
    answers = {key: own["liked"] for key, own in (dialogue["initiatorQuestions"] or {}).items() if key in ids}
    opinions = {ids[key]: ("disliked", "liked")[answer] for key, answer in answers.items() if answer < 2}
    listed: list[str] = []
    for message in dialogue["messages"]:
        text = html.unescape(message["text"])
        if message["senderWorkerId"] != dialogue["initiatorWorkerId"]:
            listed = [ids[key] for key in named if key in ids] if (named := _MENTION.findall(text)) else listed
        elif listed:
            yield _MENTION.sub(lambda found: titles.get(found[1], ""), text), listed, opinions


def main(path: Path, data: str, half: str, show: int) -> None:
    context = Context(data=data, model="none")
    resources, counts = Resources(context), Counter[str]()
    dialogues = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    middle = len(dialogues) // 2
    for dialogue in dialogues[:middle] if half == "first" else dialogues[middle:]:
        for text, listed, opinions in messages(dialogue, resources.engine):
            earlier = new_conversation(None, resources.source.name) | {"listed": dict.fromkeys(listed, "")}
            given: Any = {"messages": [{"role": "user", "content": text}], "conversation": earlier}
            turn: Any = graph.invoke(given, context=context, interrupt_after="listen", output_keys=["draft"])
            told = {item: own for item, own in turn["draft"]["opinions"].items() if own != "seen" and item in opinions}
            wrong, topics = [item for item in told if told[item] != opinions[item]], turn["draft"]["wishes"]["topics"]
            counts.update(
                messages=1, topics=bool(topics), bare=bool(parse_request(text, resources.engine.vocabulary)["query"])
            )
            counts.update(told.values())
            counts.update(f"wrongly {told[item]}" for item in wrong)
            if show and (wrong or topics):
                show -= 1
                print(f"{text}  ->  {[told[item] for item in wrong] or topics}")
    total = counts["messages"]
    print(f"{total:,} messages: {counts['topics'] / total:.1%} add a topic")
    print(f"{counts['bare'] / total:.1%} would, if each were read as a request")
    for kind in ("liked", "disliked"):
        print(f"{counts[kind]} taken as {kind}, of which the seeker's answers gainsay {counts[f'wrongly {kind}']}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dialogues", type=Path)
    parser.add_argument("data")
    parser.add_argument("--half", choices=["first", "second"], default="second")
    parser.add_argument("--show", type=int, default=0, help="print so many of the messages in doubt")
    main(*vars(parser.parse_args()).values())
