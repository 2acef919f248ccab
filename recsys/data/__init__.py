"""Data sets: building, importing, storing and describing them.

- `dataset`: the `Dataset` class, and how one is built from tables.
- `interaction_rows`: parses a table of interactions.
- `cancellations`: leaves out the purchases that were cancelled or sent back.
- `item_keys`: finds items that interactions name by a SKU or a title.
- `derived_catalog`: the catalogue of a data set that has only interactions.
- `event_weights`: the weights of implicit feedback, such as views and purchases.
- `sources`: finds the data set that a name or a path means.
- `user_files`: parses a user's files or frames, with their import options.
- `import_options`: those options, and how they are kept.
- `importer`, `import_store`: import a data set under a name, and keep it under the home folder.
- `version_changes`: what an import added and removed.
- `storage`: the stored format.
- `info`: counts, columns and warnings.
- `datasets`: loaders of public data sets, and the demo.
- `io`: readers of file formats, and parsers of their cells.
"""
