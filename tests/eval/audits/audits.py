"""Small audits of the demo."""

import json
from uuid import uuid4

from recgraph.eval import audit
from recgraph.graphs import Context, register_method

SMALL = {"target": ["genres=Comedy"], "agents": 8, "rounds": 3}


def audited(recommender, model="none", data="demo", igd=None, **config):
    if not isinstance(recommender, str):
        register_method(name := f"box-{uuid4().hex[:8]}", recommender)
        recommender = name
    inputs = {"recommender": recommender, **({} if "reuse" in config else SMALL), **config}
    return audit.invoke(inputs, context=Context(data=data, model=model, igd=igd))["summary"]


def lift(summary, arm="base"):
    return summary["results"][arm]["metrics"]["lift"]


def in_order(demo):
    """A recommender that shows the catalogue's first new items."""
    return lambda history, shown, k: [item for item in demo.catalog.ids if item not in history + shown][:k]


def timeless(summary):
    return json.loads(
        json.dumps(summary), object_hook=lambda fields: {k: v for k, v in fields.items() if k != "seconds"}
    )
