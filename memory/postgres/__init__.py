"""Memory, threads and locks in a PostgreSQL database that several servers share.

- `database`: the store, the checkpointer and the set-up of their tables.
- `locks`: named locks between servers.
"""
