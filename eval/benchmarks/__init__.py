"""Each benchmark turns a config into cases, and the data that the methods may see.

`registry` has the table of benchmarks, and checks a config against the one that it names. `custom` serves users' own.
`negative_sampling` chooses the cases and their candidates. `case_stats` and `trained_models` gather what a report must
say about them.
"""
