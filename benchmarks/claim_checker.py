"""How well the `explanation` benchmark's claim checker tells true reasons from those with one planted false claim.

    python benchmarks/claim_checker.py DATA/films

The catalogue needs the columns `genres`, `director`, `year` and `description`. Each user's latest like gets a true
sentence of each kind, and the same sentence with another item's or another user's fact.
"""

import argparse
import random
from collections import Counter

from recgraph.eval.feedback.explanation.claims import ClaimExtractor
from recgraph.eval.feedback.explanation.evidence import ClaimChecker
from recgraph.graphs import Context
from recgraph.graphs.runtime.resources import Resources
from recgraph.recsys.data.dataset import Dataset
from recgraph.recsys.text.titles import to_main_title

SENTENCES = {
    "genre": "You will enjoy this {genre} film.",
    "lack of a genre": "It is not a {other_genre}.",
    "director": "It was directed by {director}.",
    "year": "A classic from {year}.",
    "decade": "One of the best films of the {decade}s.",
    "plot": "The story: {plot}",
    "count of likes": "Liked by {likes} users.",
    "liked item": "Because you liked {liked}, try this.",
    "taste": "It suits your taste for {liked_director}.",
}
NEEDED_COLUMNS = {"genres", "director", "year", "description"}


def read_facts(dataset: Dataset, user: str) -> tuple[int, dict[str, set[str]]] | None:
    """Return the row of a user's latest like, and all the true values of each field of `SENTENCES`."""
    catalog = dataset.catalog
    history = dataset.interactions.history(user)
    likes = [row for row, opinion in zip(history.rows, history.opinions, strict=True) if opinion > 0]
    if len(likes) < 2 or not catalog.item(likes[-1]).attributes.keys() >= NEEDED_COLUMNS:
        return None
    item = catalog.item(likes[-1])
    genres = set(item.text_values("genres"))
    year = int(item.attributes["year"])
    return likes[-1], {
        "genre": genres,
        "other_genre": catalog.rows_by_value["genres"].keys() - genres,
        "director": set(item.text_values("director")),
        "year": {str(year)},
        "decade": {str(year // 10 * 10)},
        "plot": {" ".join(item.attributes["description"].split()[:8])},
        "likes": {str(dataset.interactions.like_counts[likes[-1]])},
        "liked": {to_main_title(catalog.titles[row]) for row in likes},
        "liked_director": {name for row in likes for name in catalog.item(row).text_values("director")},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--show", action="store_true", help="print each sentence that is judged wrongly")
    arguments = parser.parse_args()
    dataset = Resources(Context(data=arguments.data, model="none")).engine.dataset
    extractor = ClaimExtractor(dataset.catalog)
    checker = ClaimChecker(dataset)
    draw = random.Random(0)
    users = {user: facts for user in dataset.interactions.users if (facts := read_facts(dataset, user))}

    counts: Counter[tuple[str, bool, bool]] = Counter()
    for user, (row, facts) in users.items():
        _, other_facts = users[draw.choice(list(users))]
        for (kind, sentence), field in zip(SENTENCES.items(), facts, strict=True):
            for is_true, values in ((True, facts[field]), (False, other_facts[field] - facts[field])):
                if not values:
                    continue
                reason = sentence.format(**{field: draw.choice(sorted(values))})
                is_passed = all(checker.check(extractor.extract(reason, row), user, row))
                counts[kind, is_true, is_passed] += 1
                if arguments.show and is_passed != is_true:
                    print(f"{is_true}: {reason}")

    print("| Claim | True, and passed | False, and caught |\n|---|---:|---:|")
    for kind in SENTENCES:
        cells = []
        for is_true in (True, False):
            total = counts[kind, is_true, True] + counts[kind, is_true, False]
            cells.append(f"{counts[kind, is_true, is_true]} of {total}")
        print(f"| {kind} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
