from pathlib import Path
from uuid import uuid4

from recgraph.graphs import Context, import_data, shield

EXAMPLES = Path(__file__).parents[4] / "examples" / "shop"


class Shop:
    """A fresh import of the example shop."""

    def __init__(self, name=None, items=EXAMPLES / "products.csv", interactions=EXAMPLES / "orders.csv", **options):
        self.name = name or f"shop-{uuid4().hex[:8]}"
        self.context = Context(data=self.name, model="none")
        import_data(self.name, items, interactions, **options)

    def ask(self, request="", method=shield, **inputs):
        return method.invoke({"request": request, **inputs}, context=self.context)

    def find(self, request="", **inputs):
        return [item["id"] for item in self.ask(request, **inputs)["items"]]
