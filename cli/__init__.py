"""The command line. Each command parses its options, calls the library and prints the result.

- `app`: registers the commands, and holds `main`.
- `options`, `output`: the options and the printing that commands share.
- `recommend`, `chat`, `serve`: get recommendations.
- `memory`, `move`: users' memory.
- `data`, `data_sets`: make, import and inspect data sets.
- `train_sasrec`, `train_narm`, `train_igd`, `train_shield`, `train_agents`: training.
- `evaluate`, `simulate`, `audit`, `report`: experiments and their reports.
"""
