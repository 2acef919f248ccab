"""The reports of an audit. They are built on those of a run, in `eval.reports`.

summary      computes summary.json, with the measures and intervals of `metrics`
lifts        tests each arm's lift, and one audit's against another's
findings     the summary as sentences
tables       the summary as table cells
curves       the series of the page's plots
files        writes summary.json and report.html, and prints the summary
comparison   merges several audits' summaries
"""
