"""The table of methods. Nothing is imported until a graph is asked for."""

import pkgutil
from dataclasses import dataclass
from typing import Any

from ..core.errors import RecgraphError, format_choices
from ..core.imports import import_object
from .papers import CHAT_DIFFERENCES, CHAT_PAPERS, COMMON_DIFFERENCES, RANKING_PAPERS, SIMULATOR_PAPERS

_IAGENT_PAPER = "Xu et al., iAgent: LLM Agent as a Shield between User and Recommender Systems, Findings of ACL 2025"
_IAGENT_DIFFERENCES = (
    "The knowledge tool is catalogue search, or one that you register; the paper's is web search.",
    "It asks again only when the reply is not a permutation, and repairs what is left. It never sees a target.",
    "A local model orders candidates by likelihood and writes no explanations; code then writes them from the data.",
    "A local model scores the request apart from the history, and the two likelihoods are combined.",
    "The static memory is the last 50 likes. A small model gets 8, and writes one sentence of knowledge.",
    "Given no candidates, it takes 20 from the data set's ranker and a search for the request.",
    "Filters, standing rules, dislikes and seen items are enforced in code.",
)


@dataclass(frozen=True)
class MethodInfo:
    """A built-in method: its kind, the paper that it follows, and how it differs from that paper."""

    name: str
    kind: str
    paper: str | None
    differences: tuple[str, ...] = ()

    @property
    def module(self) -> str:
        """The full name of the module that builds the graph."""
        relative_name = _MODULES.get(self.name, f"methods.{self.name}")
        return f"{__package__}.{relative_name}"

    @property
    def import_path(self) -> str:
        """The compiled graph, as `module:object`."""
        attribute = self.name if self.name in BASELINES else "graph"
        return f"{self.module}:{attribute}"


_BASELINES = (
    MethodInfo("random", "ranking", None, ("A baseline: a seeded shuffle.",)),
    MethodInfo("popular", "ranking", None, ("A baseline: the most liked first.",)),
    MethodInfo(
        "itemknn",
        "ranking",
        "Deshpande and Karypis, Item-based top-N recommendation algorithms, TOIS 2004",
        ("The cosine is shrunk, and recent likes count more.",),
    ),
    MethodInfo(
        "ease",
        "ranking",
        "Steck, Embarrassingly Shallow Autoencoders for Sparse Data, WWW 2019",
        ("Only the 10,000 most liked items take part. The penalty is chosen on users' latest likes.",),
    ),
    MethodInfo(
        "bm25",
        "ranking",
        "Robertson and Zaragoza, The Probabilistic Relevance Framework: BM25 and Beyond, 2009",
        ("With no request, the query is the text of the last five likes.",),
    ),
    MethodInfo(
        "dense",
        "ranking",
        "Reimers and Gurevych, Sentence-BERT, EMNLP 2019",
        ("With no request, the query is the mean embedding of the last five likes.",),
    ),
    MethodInfo(
        "sasrec",
        "ranking",
        "Kang and McAuley, Self-Attentive Sequential Recommendation, ICDM 2018",
        ("The loss is a softmax over all items, or over a sample of them, in place of one negative for each step.",),
    ),
    MethodInfo(
        "narm",
        "ranking",
        "Li et al., Neural Attentive Session-based Recommendation, CIKM 2017",
        (
            "A user's whole history is the session. It reads the last 30 items, where the paper reads 19.",
            "The attention is narrower than the GRU, and a softmax normalises its weights.",
            "It trains as sasrec does: all positions of a window at once, with a softmax over unseen items.",
            "Each item has a bias that starts at its popularity.",
        ),
    ),
)
BASELINES = tuple(baseline.name for baseline in _BASELINES)
_AGENTS_THAT_ALSO_CHAT = tuple(name for name in CHAT_PAPERS if name in RANKING_PAPERS)
_MODULES = {
    **dict.fromkeys(BASELINES, "methods.baselines"),
    "chat": "methods.shield.chat",
    **{f"{name}_chat": f"methods.{name}.chat" for name in _AGENTS_THAT_ALSO_CHAT},
}
METHODS_REQUIRING_LLM = ("iagent", "i2agent", *RANKING_PAPERS)
_CHAT_GRAPHS_REQUIRING_LLM = ("macrs", *(f"{name}_chat" for name in _AGENTS_THAT_ALSO_CHAT))
LLM_AGENTS = ("shield", "search", *METHODS_REQUIRING_LLM)
"""The ranking methods that can use a chat model."""
TRAINABLE_AGENTS = ("rah", "agentcf", "kgla")
"""The agents that learn a textual memory. The module of each also exports a graph named `lesson`."""
_RESERVED_NAMES = ("shield", "iagent", "i2agent")
"""Other built-in names may be registered, so that adding a built-in method breaks no program that uses its name."""
RANKING_METHODS = {
    info.name: info
    for info in (
        MethodInfo("shield", "ranking", None),
        MethodInfo("iagent", "ranking", _IAGENT_PAPER, _IAGENT_DIFFERENCES),
        MethodInfo(
            "i2agent",
            "ranking",
            _IAGENT_PAPER,
            (
                *_IAGENT_DIFFERENCES,
                "The profile is stored, and learns only from new interactions, dislikes included.",
                "A small model's profile is four themes. It and the extractor are used only for a request.",
            ),
        ),
        *_BASELINES,
        MethodInfo(
            "igd",
            "ranking",
            "Lin et al., IGD: Token Decisiveness Modeling via Information Gain in LLMs for Personalized "
            "Recommendation, NeurIPS 2025",
            (
                "The default decoder is best-first under a budget; decoder=beam is the paper's.",
                "Tuning packs a user's titles into one sequence, under a short header; layout=rows gives one a target.",
                "Counts are smoothed, so that every item is in the trie; smoothing=0 is the paper's way.",
                "Filters, standing rules, dislikes and seen items prune the trie.",
            ),
        ),
        *(
            MethodInfo(name, "ranking", paper, (*differences, *COMMON_DIFFERENCES))
            for name, (paper, differences) in RANKING_PAPERS.items()
        ),
        MethodInfo(
            "search",
            "ranking",
            "Search agents: CoSearchAgent, LASER, PaSa and ChatCite",
            (
                "It borrows mechanisms and reproduces none of these systems. The wiring is ours.",
                "It searches a catalogue: similar items stand for citations, and nothing is trained or tuned.",
                "It asks no clarifying question. The user's own words are always searched, and lists fused by rank.",
                "Code checks each claim of the comparison against the catalogue.",
                "With no model it is one hybrid search, and code writes the comparison.",
            ),
        ),
    )
}


def _build_chat_methods() -> dict[str, MethodInfo]:
    shield = MethodInfo("chat", "conversing", None, ("shield in conversation, and the default of `recgraph chat`.",))
    methods = {"shield": shield}
    for name, (paper, differences) in CHAT_PAPERS.items():
        graph_name = f"{name}_chat" if name in RANKING_METHODS else name
        methods[name] = MethodInfo(graph_name, "conversing", paper, (*differences, *CHAT_DIFFERENCES))
    return methods


CHAT_METHODS = _build_chat_methods()
"""By method name. If the method also ranks, its chat graph has a different name, for Studio and for Python."""
_CHAT_GRAPHS = {info.name: info for info in CHAT_METHODS.values()}
_CHAT_METHODS_BY_ANY_NAME = CHAT_METHODS | _CHAT_GRAPHS
GRAPHS = RANKING_METHODS | _CHAT_GRAPHS
"""Every built-in graph, by the name that `recgraph.graphs` exports it under."""
LISTED_METHODS = (
    *GRAPHS.values(),
    *(MethodInfo(name, *fields) for name, fields in SIMULATOR_PAPERS.items()),
)
"""Everything that `recgraph methods` lists. No two share a name."""
_registered_methods: dict[str, Any] = {}


def register_method(name: str, graph: Any) -> None:
    """Make a ranking or chat graph available by name, in this process.

    Args:
        name: The name for `method` and `--method`. It hides a built-in method of the same name.
        graph: A compiled graph, or a ranker's class.

    Raises:
        RecgraphError: If the name is `shield`, `iagent` or `i2agent`, which can't be hidden.
    """
    if name in _RESERVED_NAMES:
        raise RecgraphError(f"{name!r} is a built-in method. Register yours under another name.")
    _registered_methods[name] = graph


def method(name: str) -> Any:
    """Return a method's compiled graph.

    Args:
        name: A built-in ranking method, a registered method, or `module:object` for a module that is installed or in
            the working folder.

    Raises:
        RecgraphError: If there is no such method, it is a built-in one that only chats, or it can't be imported.
    """
    if name in _registered_methods:
        return _to_graph(_registered_methods[name])
    if name in RANKING_METHODS:
        return pkgutil.resolve_name(RANKING_METHODS[name].import_path)
    if name in _CHAT_METHODS_BY_ANY_NAME:
        raise RecgraphError(f"{name} only converses. Use it with `recgraph chat` or `recgraph eval dialogue`.")
    if ":" not in name:
        choices = format_choices(name, [*RANKING_METHODS, *_registered_methods])
        raise RecgraphError(f"There is no method {name!r}. {choices}")
    return _to_graph(import_object(name, "method"))


def _to_graph(found: Any) -> Any:
    """Return the graph of a ranker's class, and anything else as it is."""
    if isinstance(found, type):
        return pkgutil.resolve_name(f"{__package__}.blocks.ranker_graph:get_class_graph")(found)
    if hasattr(found, "fit") and hasattr(found, "score") and not hasattr(found, "invoke"):
        raise RecgraphError(
            f"The ranker is an instance of {type(found).__name__}. Name the class, since each data set needs a model "
            "of its own, and give its arguments with --set."
        )
    return found


def load_chat_graph(name: str) -> Any:
    """Return the chat graph of a method or a `module:object`. Raises `RecgraphError` if it has none."""
    if name not in list_method_names() and ":" not in name:
        registered = [key for key, graph in _registered_methods.items() if is_chat_graph(graph)]
        choices = format_choices(name, [*CHAT_METHODS, *registered])
        raise RecgraphError(f"There is no conversing method {name!r}. {choices}")
    graph = load_chat_or_ranking_graph(name)
    if not is_chat_graph(graph):
        raise RecgraphError(f"{name} does not converse. Use one of {', '.join(CHAT_METHODS)}.")
    return graph


def load_chat_or_ranking_graph(name: str) -> Any:
    """Return the method's chat graph if it has one, or else its ranking graph."""
    if name in _CHAT_METHODS_BY_ANY_NAME and name not in _registered_methods:
        return pkgutil.resolve_name(_CHAT_METHODS_BY_ANY_NAME[name].import_path)
    if name not in list_method_names() and ":" not in name:
        choices = format_choices(name, [*(RANKING_METHODS | CHAT_METHODS), *_registered_methods])
        raise RecgraphError(f"There is no method {name!r}. {choices}")
    return method(name)


def load_exported_graph(name: str) -> Any:
    """Return the graph that `recgraph.graphs` exports under one of the names in `GRAPHS`."""
    return method(name) if name in RANKING_METHODS else load_chat_or_ranking_graph(name)


def is_chat_graph(graph: Any) -> bool:
    """Tell whether a compiled graph's state holds a conversation."""
    return "conversation" in getattr(graph, "channels", ())


def list_method_names() -> list[str]:
    """Return the names of all built-in and registered graphs."""
    return list(GRAPHS | _registered_methods)


def is_registered(name: str) -> bool:
    """Tell whether `register_method` was called with this name."""
    return name in _registered_methods


def find_built_in(name: str) -> MethodInfo | None:
    """Return a built-in ranking or chat method, or None if there is none or a registered one hides it."""
    return None if name in _registered_methods else GRAPHS.get(name)


def is_built_in_ranking_method(name: str) -> bool:
    """Tell whether the name is that of a built-in ranking method that no registered one hides."""
    return name in RANKING_METHODS and name not in _registered_methods


def may_require_llm(name: str) -> bool:
    """Tell whether a method can't run without a chat model, or is a user's own, of which that isn't known."""
    return not find_built_in(name) or name in (*METHODS_REQUIRING_LLM, *_CHAT_GRAPHS_REQUIRING_LLM)


def is_baseline(name: str) -> bool:
    """Tell whether the name is in `BASELINES` and no registered method hides it."""
    return name in BASELINES and is_built_in_ranking_method(name)


def is_trainable_agent(name: str) -> bool:
    """Tell whether the name is in `TRAINABLE_AGENTS` and no registered method hides it."""
    return name in TRAINABLE_AGENTS and is_built_in_ranking_method(name)
