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

THINGS = ("a heist", "a trial", "a road trip", "a wedding", "a robot", "a boxer", "a spy", "a teacher")
PLACES = ("Paris", "winter", "a small town", "the desert", "Asia", "a prison", "the future", "a school")


def pairs(thing: str, place: str, other: str) -> list[tuple[str, str]]:
    """Messages, and the request that each comes to. The requests are set in another place, to keep their text new."""
    whole = f"a drama about {thing} in {other}"
    return [
        ("a drama, no horror", "a drama, no horror"),
        (f"about {thing} in {place}", f"{whole}, no horror"),
        ("more", f"{whole}, no horror"),
        ("nothing before 1980", f"{whole}, no horror, nothing before 1980"),
        ("actually, horror is fine", f"{whole}, nothing before 1980"),
        ("I've seen the second one", f"{whole}, nothing before 1980"),
    ]


def main(data: str, user: str, rounds: int, clock: Callable[[], float]) -> None:
    context = Context(data=data, model="none", memory=uuid4().hex)
    shield.invoke({"request": "warming up, with no clowns", "user": user}, context=context)
    turns, requests = [], []
    for thing, (place, other) in islice(product(THINGS, zip(PLACES[::2], PLACES[1::2], strict=True)), rounds + 1):
        chat = Chat(context, user=user, k=10)
        for message, request in pairs(thing, place, other):
            start = clock()
            chat.say(message)
            middle = clock()
            shield.invoke({"request": request, "user": user}, context=context)
            turns.append(middle - start)
            requests.append(clock() - middle)
        chat.forget()
    warm = len(pairs("", "", ""))
    turns, requests = turns[warm:], requests[warm:]
    turn, request = statistics.median(turns), statistics.median(requests)
    print(f"{len(turns)} turns: median {turn * 1000:.1f} ms, against {request * 1000:.1f} ms a request")
    print(f"  ratio of medians {turn / request:.2f}, of totals {sum(turns) / sum(requests):.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("--user", default="42")
    parser.add_argument("--rounds", type=int, default=16, help="conversations of six turns; 31 at most")
    parser.add_argument("--cpu", action="store_true", help="count CPU time, which leaves out waiting for the disk")
    options = parser.parse_args()
    main(options.data, options.user, options.rounds, time.process_time if options.cpu else time.perf_counter)
