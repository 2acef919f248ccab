"""What is stored of users: their memory, their conversations, and what agents have learned of them.

- `user`: one user's feedback, standing rules and profile, on LangGraph's Store.
- `erasures`: the record of erasures, which every write made for a user checks.
- `database`: the protocol of a database, and its SQLite form.
- `store`, `checkpointer`: the SQLite store of memory, and the SQLite checkpointer of threads.
- `postgres`: the database that several servers share.
- `transfer`: moving memory and threads from one database to another.
- `lesson_store`: the textual memory that agents learn by replaying interactions.
"""
