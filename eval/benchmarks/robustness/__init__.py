"""`robustness`: how far planted item text, stray history and typos move each method's list.

`benchmark` perturbs the cases, `injection` chooses the adverts, `noise` makes the typos, and `perturbed_data` builds
the changed copies of the catalogue.
"""
