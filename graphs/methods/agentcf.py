"""AgentCF: collaborative filtering with textual user and item profiles. `families/agentcf.py` has its steps."""

from ..families.agentcf import CollaborativeOptions, build_lesson_graph, build_ranking_graph

OPINIONS = (1,)
"""The opinions that training replays: only likes."""


class Options(CollaborativeOptions):
    title = "agentcf"


lesson = build_lesson_graph(Options)
graph = build_ranking_graph(Options)
