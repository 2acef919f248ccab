"""Live writes: items, events, erasures and the policy, kept in a journal on top of a data set's stored files.

journal       the table in the database, and its kinds of entry
record        what a stored version holds of the journal
batches       reads a batch from a list, a frame or a file; `cells` parses one value
item_writes   checks a batch of items, and turns it into entries; `variant_writes` does so for variants
event_writes  the same for events
snapshots     applies entries to the stored data, and hands out snapshots that never change
fold          writes a snapshot as a new stored version
supersession  settles what an import or a restore leaves of the journal
erasure       removes users' interactions from stored files
upkeep        removes and moves whole journals
"""
