"""Runs the command line as `python -m recgraph.cli`."""

from .app import main

main()
