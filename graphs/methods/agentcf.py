"""AgentCF: collaborative filtering in words. Its steps are shared with KGLA."""

from ..families.agentcf import Collaborative, build_lesson, build_ranker

OPINIONS = (1,)
"""It learns from likes."""


class Options(Collaborative):
    title = "agentcf"


lesson = build_lesson(Options)
graph = build_ranker(Options)
