"""A turn with no model, on a kept thread, beside one shield request for the same wishes, in the same run.

python benchmarks/turn_speed.py FOLDER [--user 42] [--rounds 16] [--cpu]

Each turn is paired with the request that says all the wishes so far. Every text that is searched for is new to both,
so no cached vector flatters either. The threads are erased at the end.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from itertools import islice, product
from uuid import uuid4

from recgraph.graphs import Chat, Context, shield

TOPICS = ("a heist", "a trial", "a road trip", "a wedding", "a robot", "a boxer", "a spy", "a teacher")
PLACE_PAIRS = (
    ("Paris", "winter"),
    ("a small town", "the desert"),
    ("Asia", "a prison"),
    ("the future", "a school"),
)
"""A place for the chat, and another for the requests, so that the requests' text is new too."""


def make_script(topic: str, chat_place: str, request_place: str) -> list[tuple[str, str]]:
    """Return a conversation's messages, each with the request that states all the preferences so far."""
    description = f"a drama about {topic} in {request_place}"
    return [
        ("a drama, no horror", "a drama, no horror"),
        (f"about {topic} in {chat_place}", f"{description}, no horror"),
        ("more", f"{description}, no horror"),
        ("nothing before 1980", f"{description}, no horror, nothing before 1980"),
        ("actually, horror is fine", f"{description}, nothing before 1980"),
        ("I've seen the second one", f"{description}, nothing before 1980"),
    ]


def compare(data: str, user: str, rounds: int, clock: Callable[[], float]) -> None:
    """Time `rounds` conversations, after one to warm up, and print how turns compare with requests."""
    context = Context(data=data, model="none", memory=uuid4().hex)
    shield.invoke({"request": "warming up, with no clowns", "user": user}, context=context)
    scripts = (make_script(topic, *places) for topic, places in product(TOPICS, PLACE_PAIRS))
    turn_seconds = []
    request_seconds = []
    for round_number, script in enumerate(islice(scripts, rounds + 1)):
        chat = Chat(context, user=user, k=10)
        for message, request in script:
            started = clock()
            chat.say(message)
            turn_ended = clock()
            shield.invoke({"request": request, "user": user}, context=context)
            request_ended = clock()
            if round_number > 0:
                turn_seconds.append(turn_ended - started)
                request_seconds.append(request_ended - turn_ended)
        chat.forget()
    turn_ms = statistics.median(turn_seconds) * 1000
    request_ms = statistics.median(request_seconds) * 1000
    total_ratio = sum(turn_seconds) / sum(request_seconds)
    print(f"{len(turn_seconds)} turns: median {turn_ms:.1f} ms, against {request_ms:.1f} ms a request")
    print(f"  ratio of medians {turn_ms / request_ms:.2f}, of totals {total_ratio:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("--user", default="42")
    parser.add_argument("--rounds", type=int, default=16, help="conversations of six turns; 31 at most")
    parser.add_argument("--cpu", action="store_true", help="count CPU time, which leaves out waiting for the disk")
    args = parser.parse_args()
    clock = time.process_time if args.cpu else time.perf_counter
    compare(args.data, args.user, args.rounds, clock)


if __name__ == "__main__":
    main()
