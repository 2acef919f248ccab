"""Look a request up in the log that `recgraph train shield` stored, if there is one."""

from ...recsys.scoring.request_log.features import LogLookup, load_log
from ..runtime.run import Run
from ..state import State


def look_up_request(state: State, run: Run) -> LogLookup | None:
    """Return what the data set's log says about the parsed request, or None if there is no log."""
    log = load_log(run.engine)
    if not log:
        return None
    parsed = state["reading"]
    assert parsed
    likes = run.engine.rows(item for item in state["person"]["likes"] if item not in parsed["disliked"])
    return LogLookup(run.engine, log, state["ask"]["request"], parsed, likes)
