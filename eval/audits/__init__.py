"""CtrlBench-Rec (Zhou et al., arXiv 2607.13418): agents that measure how far a recommender can be steered."""
