"""What a method does with a case, and how that is scored.

`base` has the `Task` protocol, and `registry` picks a run's task: `ranking`, `dialogue` or `simulation`. The first two
share `warm_up` and `train_agents`, and `batchers` answer many cases at once. Before a run, `methods` checks and lists
its variants, and `tuning` chooses among them.
"""
