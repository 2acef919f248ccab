"""What shield learns from a log of requests and the items that were chosen for them.

- `store`: the file that holds the logged cases and the weights of their signals.
- `index`: finds the logged cases that resemble a request, and counts what they chose.
- `scope`: how far the log is trusted for a request, and which items it may lift.
- `features`: adds those signals to shield's, and words them as reasons.
"""
