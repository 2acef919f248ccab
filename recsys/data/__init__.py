"""Data sets: building, importing, storing and describing them.

- `dataset`: the `Dataset` class, and how one is built from tables.
- `event_weights`: the weights of implicit feedback, such as views and purchases.
- `sources`: finds the data set that a name or a path means.
- `user_files`: parses a user's files or frames, with their import options.
- `importer`, `import_store`: import a data set under a name, and keep it under the home folder.
- `storage`: the stored format.
- `info`: counts, columns and warnings.
- `datasets`: loaders of public data sets, and the demo.
- `io`: readers of file formats, and parsers of their cells.
"""
