"""Fits shield to cases: its weights, and a log of what was chosen.

traffic      turns the log of served requests, with the events that join it, into cases
logged_cases turns the cases into a request log, and builds the log that each fold may see
examples     runs shield's own graph on each case, up to the point where it would apply the weights
likelihood   finds the weights under which the targets are likeliest
validation   scores them on cases that they were not fitted on
train        implements `recgraph train shield`
"""
