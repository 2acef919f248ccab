"""Implements `recgraph clean`.

needed_indexes  tells which stored indexes a data set still needs
clean           finds and removes the old indexes, splits and runs
"""
