import pytest

from recgraph.graphs import chat


class Talk:
    """A conversation that is handed from turn to turn, with no thread."""

    def __init__(self, context, user=None, k=3):
        self.context, self._inputs = context, {"user": user, "k": k}

    def __call__(self, *messages):
        for message in messages:
            self.last = chat.invoke({"messages": [("user", message)], **self._inputs}, context=self.context)
            self._inputs["conversation"] = self.last["conversation"]
        self.text, self.items = self.last["messages"][-1].text, self.last["items"]
        self.wishes = self.last["conversation"]["wishes"]
        self.required = {(str(c["field"]), c["op"], str(c["value"])) for c in self.last["constraints"]}
        return self


@pytest.fixture
def talking():
    return Talk


@pytest.fixture
def talk(context):
    return Talk(context, "ann")
