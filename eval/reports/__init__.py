"""The reports of a run: tables, a spreadsheet and a web page, all from one summary.

summary           computes summary.json from `runs`, which merges run folders, and `columns`, which holds their rows
coverage          coverage and Gini; like the measures in `fidelity`, they take their intervals from `jackknife`
feedback          the same for `rating` and `user-tasks`
rows              reads a run's rows for all of them
scores            one metric's estimates and differences, over cases and seeds, in all or in one of the `subsets`
comparisons       the paired tests, and each headline metric's leader; `findings` says who won
legends, measures what bold type and marks mean, and what each measure does
format, caveats   the summary as table cells and as sentences; `simulations` adds what only simulations show
breakdown         the tables of slices and groups
files             writes `tables` (Markdown and LaTeX), `spreadsheet`, `trec`, `transcripts` and `page`
answers           joins each case with its rows; `sample` picks the cases for the page
plots             lays out the plots of runs and audits; `cost_plot` has the series of a run's
terminal          prints the summary
simulation_logs   exports what simulated users did, as data sets
"""
