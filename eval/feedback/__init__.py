"""The benchmarks against people's held-out feedback: `rating`, `explanation` and `user-tasks`.

In each, a case is one question, and a method gives one answer, which an `Examiner` compares with a real person's.

split       holds each user's latest rating or review out of the data
run_setup   checks the methods, and writes the run's folder
examiner    what a benchmark gives the runner, and how a function of one's own is called
simulators  the simulated users, as methods
metrics     compares answers: matching, concordance, ROUGE and diversity
measures    the measures' names and meanings, for the reports
"""
