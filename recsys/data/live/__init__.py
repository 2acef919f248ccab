"""Live writes: items, events, erasures and the policy, kept in a journal on top of a data set's stored files.

journal       the table in the database, and its kinds of entry
item_writes   checks a batch of items, and turns it into entries; `cells` parses one value
event_writes  the same for events
batches       reads a batch from a list, a frame or a file
snapshots     applies entries to the stored data, and hands out snapshots that never change
fold          writes a snapshot as a new stored version, and reconciles imports with the journal
erasure       removes users' interactions from stored files
"""
