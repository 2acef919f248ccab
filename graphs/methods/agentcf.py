"""AgentCF: collaborative filtering in words. Its steps are shared with KGLA."""

from ..families.agentcf import CollaborativeOptions, build_lesson_graph, build_ranking_graph

OPINIONS = (1,)
"""It learns from likes."""


class Options(CollaborativeOptions):
    title = "agentcf"


lesson = build_lesson_graph(Options)
graph = build_ranking_graph(Options)
