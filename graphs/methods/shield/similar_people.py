"""Prefer the people whose work is most like that of someone whom the request names only as an example."""

from ....recsys.catalog.filters import Constraint, constraint_fields, constraint_values, make_constraint
from ....recsys.engine.base import Engine
from ....recsys.engine.people_similarity import find_similar_people
from ....recsys.grammar.parse import ParsedRequest

SIMILAR_PEOPLE_COUNT = 5


def prefer_similar_people(parsed: ParsedRequest, engine: Engine) -> ParsedRequest:
    """Return the request with a preference for the people like each one who is left out, and whose items guide it.

    Where there are interactions, those who like the same items tell more, and nothing is added.
    """
    if not parsed["liked"] or len(engine.dataset.interactions):
        return parsed
    liked_rows = set(engine.rows(parsed["liked"]))
    preferences: list[Constraint] = []
    for constraint in parsed["constraints"]:
        if constraint["op"] != "none":
            continue
        for field in filter(engine.catalog.people_columns.__contains__, constraint_fields(constraint)):
            credits = engine.catalog.rows_by_value[field]
            for person in constraint_values(constraint):
                guides = set(engine.vocabulary.find_best_known_items([field], [person]))
                if person not in credits or not guides <= liked_rows:
                    continue
                if people := find_similar_people(engine, field, person, SIMILAR_PEOPLE_COUNT):
                    preferences.append(make_constraint([field], "any", people, constraint["source"]))
    return {**parsed, "preferences": parsed["preferences"] + preferences}
