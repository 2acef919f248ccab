"""What a node runs with.

run           the `Run` that a step is given, and the `step` decorator
resources     the engine, model and memory that a `Context` names, cached between runs
options       methods' options, and the limits on prompts and loops
databases     opening the shared PostgreSQL database, and moving memory to it
repair_codes  the note codes that count as repairs of a model's output
"""
