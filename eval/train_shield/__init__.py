"""Fits shield's weights to cases.

examples     runs shield's own graph on each case, up to the point where it would apply the weights
likelihood   finds the weights under which the targets are likeliest
validation   scores them on cases that they were not fitted on
train        implements `recgraph train shield`
"""
