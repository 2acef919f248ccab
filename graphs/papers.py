"""The surveyed methods' sources, and how ours differ from them. `registry.py` lists them with the rest."""

COMMON_DIFFERENCES = (
    "The prompts are our own, for any catalogue, and also hold the request and the user's standing rules.",
    "Where it needs candidates and is given none, 20 come from the data set's ranker and a search for the request.",
    "Items are chosen by number and repaired in code, never matched by title. Filters and seen items are enforced.",
    "A local model orders by likelihood, less each item's likelihood for a made-up user.",
    "A small model has tighter limits: 8 items of history, titles alone, texts of 48 characters, 2 steps and 2 "
    "attempts.",
)
_LESSON_LIMIT = "It learns from each user's latest 50 interactions (2 with a small model), not from all of them."
_AGENTCF_DIFFERENCES = (
    _LESSON_LIMIT,
    "The pair is shown in a seeded order. A small model explains only a wrong choice, and writes no dislikes.",
    "Only the chosen item's text is rewritten. An item's title always stays before its learned text.",
    "Lessons run in batches of up to 8 that share no user and no item.",
)
_SURVEY_ONLY = "The surveys' description is all that we have: we saw no paper, code or figures."
_QUERY_SEARCH = (
    "The search is FAISS with BM25. The request grammar turns a query's conditions into filters.",
    "A small model's query only extends the request, whose own conditions then hold.",
)
_SCORED_APART = "A local model scores the request apart from the history, and writes no reasons."
RANKING_PAPERS = {
    "llmrank": (
        "LLMRank (code: RUCAIBox/LLMRank)",
        (
            "It never asks again. The authors' code does when the test target is missing from the answer.",
            "A local model scores each candidate apart from the others, so bootstrapping changes nothing there.",
        ),
    ),
    "interecagent": (
        "InteRecAgent (code: microsoft/RecAI)",
        (
            "It answers one request, with no dialogue and no worded reply. `interecagent_chat` has both.",
            "No SQL: a filter is a condition in words, read by the request grammar, and look-up is by title.",
            "A text search is added to the tools. The example plans are nine of our own.",
            "Similarity is to one title a call, by text and attributes as well as by fans.",
            "A tool that would empty the bus is skipped, and a list of fewer than k is topped up by the ranker.",
            "A tool may be used twice in a plan, which has 10 steps at most. The critic is always on.",
            "The ranker is SASRec where one is trained, or else item-kNN.",
        ),
    ),
    "toolrec": (
        "ToolRec (code: Go0day/ToolRec-Code)",
        (
            "An attribute's retriever is the ranker's score plus the history's affinity, not a fine-tuned encoder.",
            "The ranker is SASRec where one is trained, or else item-kNN. The request is one more attribute.",
            "Each retrieval takes 10 items, or k. Only the catalogue's attributes can be named, each once a tool.",
            "A list that is still faulty after 10 tries is repaired, and no user is dropped for one.",
        ),
    ),
    "recmind": (
        "RecMind, arXiv 2308.14296",
        (
            "It is built from the abstract and from summaries. The limits of 8 steps and 2 further paths are ours.",
            "Typed look-ups and catalogue search stand for SQL and web search. There is no summariser.",
            "It ranks, rates and explains, with no examples. Of the planners it has Self-Inspiring and the chain.",
        ),
    ),
    "macrec": (
        "MACRec (code: wzf2000/MACRec)",
        (
            "It ranks with the whole team, and rates and explains with a part. Its searcher reads the catalogue.",
            "In ranking, the item analyst sees what an item's fans also liked. A member has 10 steps.",
            "To finish is a call of its own that orders the candidates, so no answer comes back as invalid.",
            "With a small model, the manager and each member have 1 step an attempt.",
        ),
    ),
    "drdt": (
        "DRDT, arXiv 2312.11336",
        (
            "It is built from the abstract and from summaries. Reflecting on the last 3 likes is our choice.",
            "Each prediction is among the true item and 4 that the user never had, drawn by popularity.",
            "The demonstration is 5 items of another user and their next, and serves the last call only.",
        ),
    ),
    "afl": (
        "AFL, first named FLOW, arXiv 2410.20027 (code: Lanyu0303/AFL)",
        (
            "The recommender agent orders all the candidates, and then gives the reason for its first.",
            "A refused item can't be picked again, and goes last. The user agent simulates no labels.",
            "An unusable verdict ends the loop and is noted; the authors' code asks again without limit.",
            "The trained model is SASRec where there is one, or else item-kNN.",
        ),
    ),
    "rah": (
        "RAH (code: TheRepoForRAH/RAH)",
        (
            _LESSON_LIMIT,
            "The assistant orders the candidates by the profile. Its reactions train no other recommender.",
            "Only the items of lessons are perceived. A profile keeps 20 likes and 20 dislikes (3 with a small model).",
            "Data without ratings, such as next-item's split, gives it no dislike to learn from.",
        ),
    ),
    "agentcf": ("AgentCF (code: RUCAIBox/AgentCF)", _AGENTCF_DIFFERENCES),
    "kgla": (
        "KGLA, arXiv 2410.19627",
        (
            "It is built from the abstract and from summaries.",
            "The graph is the catalogue's attributes and item-kNN's links; no features are mined from reviews.",
            "The paths to the 40 best linked items are told (6 with a small model), as counts.",
            *_AGENTCF_DIFFERENCES,
        ),
    ),
    "recllm": (
        "RecLLM, as the surveys describe it",
        (
            _SURVEY_ONLY,
            "They name a profile, a memory and actions, and no planner. The steps and their order are our choice.",
            "A fact must quote the user. 100 are kept in their memory, and the 5 nearest to the request are recalled.",
            "A small model writes no facts: clauses such as “I love westerns” are stored as they are.",
            "One call orders and explains all the items. A reason that names anything beyond the data is replaced.",
            *_QUERY_SEARCH,
            _SCORED_APART,
        ),
    ),
    "hybrid_macrs": (
        "Hybrid-MACRS, as the surveys describe it",
        (
            _SURVEY_ONLY,
            "Up to 3 queries, and sorting only the first 5 results by behaviour, are our choice.",
            "Behaviour is scored by SASRec where one is trained, or else by item-kNN. No model orders the items.",
            "To word the recommendation is to give reasons for the first 5 items. A small model gives none.",
            *_QUERY_SEARCH,
        ),
    ),
    "rec4agentverse": (
        "Rec4Agentverse, as the surveys describe it",
        (
            _SURVEY_ONLY,
            "It is a paradigm there. To shortlist 4 items, hear their agents and select is our choice.",
            "An item's agent is the model with that item's data. It speaks once, and keeps nothing that it learns.",
            "Agents consult each other only in that each hears those before it, and may withdraw.",
            "Given a request, a small model shortlists from a search for it alone.",
            _SCORED_APART,
        ),
    ),
    "pms": (
        "PMS and MAS (Thakkar and Yadav), as the surveys describe them",
        (
            _SURVEY_ONLY,
            "It is text only: the follow-up agent reads the items' descriptions, not their images.",
            "The search agent searches the catalogue, not the web, for up to 3 steps.",
            "The follow-up agent chooses a column, and code words the question. For a single request it is a note.",
            "Of MAS they say only that it has all four modules. system=mas adds a profile and a plan, our choice.",
            _SCORED_APART,
        ),
    ),
}
"""The source and the differences of each surveyed ranking method."""
CHAT_DIFFERENCES = (
    "A grammar reads each message first. Code enforces its requirements, and answers small talk and “why that one?”.",
    "Code words the questions and the list. A model's sentence is dropped if it names an item that is not listed.",
)
CHAT_PAPERS = {
    "interecagent": (
        "InteRecAgent (code: microsoft/RecAI)",
        (
            "The tools and their differences are those of `interecagent`. Every fifth turn must end in a list.",
            "The liked, unwanted and seen items are kept by code at every turn, not extracted by a model at intervals.",
            "The critic reads the trace and the items before the reply is worded, not after.",
        ),
    ),
    "macrs": (
        "MACRS, as Peng et al.'s survey describes it",
        (
            "It is built from the survey and from summaries. That every fifth turn must end in a list is our choice.",
            "The recommending responder orders 20 catalogue items; the paper's names items from its own knowledge.",
            "The asking responder chooses one of the catalogue's columns.",
        ),
    ),
    "core": (
        "CORE, arXiv 2310.04230",
        (
            "It is built from the abstract. The formulas of the expected drop in uncertainty are ours.",
            "The scores are shield's with no model, and are taken anew at each turn, so free text counts too.",
            "To ask about items is to show k at once. It does so every fifth turn, and after an empty answer.",
        ),
    ),
    "autoconcierge": (
        "AutoConcierge, as Peng et al.'s survey describes it",
        (
            "It is built from the survey. Filters over the catalogue stand for the logic program.",
            "A model adds predicates only for open slots, from words that the grammar left, and must quote them.",
            "The required slots are the catalogue's first category and its price or year, unless you name others.",
            "What meets the query is ordered by any free text or named items, or else by popularity.",
        ),
    ),
    "recllm": (
        RANKING_PAPERS["recllm"][0],
        (
            _SURVEY_ONLY,
            "The nodes and their differences are those of `recllm`.",
            "The dialogue manager may reply instead of searching, but not in every fifth turn or as a small model.",
        ),
    ),
    "hybrid_macrs": (
        RANKING_PAPERS["hybrid_macrs"][0],
        (
            _SURVEY_ONLY,
            "The nodes and their differences are those of `hybrid_macrs`.",
            "The LLM agent may ask about a column instead, but not in every fifth turn or as a small model.",
        ),
    ),
    "rec4agentverse": (
        RANKING_PAPERS["rec4agentverse"][0],
        (
            _SURVEY_ONLY,
            "The nodes and their differences are those of `rec4agentverse`.",
            "Every turn is a list. The user reads the agents' cases, and can't talk to one of them.",
        ),
    ),
    "pms": (
        RANKING_PAPERS["pms"][0],
        (
            _SURVEY_ONLY,
            "The nodes and their differences are those of `pms`.",
            "Every turn is a list, and may end in the follow-up question.",
        ),
    ),
}
"""The source and the differences of each chat method."""
SIMULATOR_PAPERS: dict[str, tuple[str, str | None, tuple[str, ...]]] = {
    "simple": (
        "simulator",
        "SimpleUserSim, as the surveys describe it",
        ("It needs no model: rules tell one vague fact a turn, and it never learns the title.",),
    ),
    "ievalm": (
        "simulator",
        "iEvaLM (code: RUCAIBox/iEvaLM-CRS)",
        (
            "It has the free chat only, and no judge of persuasiveness. A real dialogue gives only its opening.",
            "Sentences that give the title away are counted and never delivered. The authors' code delivers them.",
        ),
    ),
    "cshi": (
        "simulator",
        "CSHI (code: zlxxlz1026/CSHI)",
        (
            "Rules class each message and choose what to say; a model only words it, and must keep the fact.",
            "Success is decided by id. The authors' code shows the target's title to the call that accepts or refuses.",
            "The profile is the last 20 likes (3 with a small model). The latent wants are the item's people.",
        ),
    ),
    "search_user": (
        "simulator",
        "After USimAgent, BASES and ChatShop",
        (
            "It is `--simulator search`. It borrows mechanisms, and was never compared with real search logs.",
            "It knows the item's attributes and not its name. With no model, rules query, click and stop.",
        ),
    ),
    "agent4rec": (
        "simulator",
        "Agent4Rec (code: LehengTHU/Agent4Rec)",
        (
            "Traits and tastes come from training rows only. A like is 4 or 5 stars, where its code counts only 5.",
            "Memories are recalled by the items that they are about, not by their text. A page shows no mean ratings.",
            "A small model judges by likelihood. With no model, rules and a small statistical model stand in.",
        ),
    ),
    "recagent": (
        "simulator",
        "RecAgent (code: RUC-GSAI/YuLan-Rec)",
        (
            "Users live in closed communities of ten, and befriend those of like taste. They have no age or job.",
            "The recommender is a black box that is not retrained, and a search goes to the catalogue's keyword index.",
            "Memories are alike when their items are. Activity has three tiers, not a Pareto law.",
            "A small model judges by likelihood. With no model, rules and a small statistical model stand in.",
        ),
    ),
    "suber": (
        "simulator",
        "SUBER (code: SUBER-Team/SUBER)",
        (
            "Users are those of the data, not invented ones. The rater's two worked examples are our own.",
            "A small model gets no examples, and rates by likelihood.",
            "With no model, a small statistical model stands in.",
        ),
    ),
    "lusim": (
        "simulator",
        "LUSIM (code: Applied-Machine-Learning-Lab/LLM_User_Simulator)",
        (
            "Keywords are distilled when an item is first needed. With no model they are the item's categories.",
            "An item is set against the mean of the latest likes and dislikes, which random items pad.",
            "SASRec votes for what it finds likelier than a uniform draw.",
        ),
    ),
    "billp": (
        "planner",
        "BiLLP (code: jizhi-zhang/BiLLP)",
        (
            "It runs in `recgraph simulate` only. It learns and is tested in one environment, on different users.",
            "Rewards are a small statistical model's ratings. The 5% of pairs nearest in text are too alike.",
            "The actor sees the four nearest remembered steps. With no model, rules play the actor and critic.",
        ),
    ),
}
"""Simulated users, and the agents that only they can run: the kind, the source and the differences of each."""
