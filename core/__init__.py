"""Building blocks that every other package may import. They know nothing about recommendation.

- `errors` and `notes`: the errors that a user can act on, and the notes attached to an answer.
- `settings` and `options`: environment settings, and the base class of a model's or method's options.
- `files`, `hashing` and `cache`: locks, atomic writes and SQLite; digests; in-memory caches.
- `text`, `markup` and `progress`: text formatting, HTML stripping and progress bars.
- `compat`: aliases for the import paths of release 1.
- `neural`: devices, and loading and running pretrained models.
"""
