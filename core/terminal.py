"""Showing foreign text on a terminal: its control characters are written out, so that none takes effect."""

import logging
import re
import sys
import threading
import traceback
from types import TracebackType
from typing import Any

# Controls, line separators, the marks that change the direction of text, and halves of surrogate pairs.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def escape_controls(text: str) -> str:
    r"""Return the text as one line, with a space for each line break or tab, and other controls like `\x1b`."""
    return _CONTROLS.sub(lambda match: " " if match[0] in "\t\n\r" else ascii(match[0])[1:-1], text)


def escape_lines(text: str) -> str:
    """Escape each line of a text, and keep the breaks between them."""
    return "\n".join(map(escape_controls, text.split("\n")))


def escape_json(text: str) -> str:
    """Escape the controls that `json.dumps` leaves as they are. The JSON's value stays the same."""
    return _CONTROLS.sub(lambda match: match[0] if match[0] == "\n" else f"\\u{ord(match[0]):04x}", text)


def escape_diagnostics() -> None:
    """Escape what this process logs, and its tracebacks, whichever library they come from."""
    logging.setLogRecordFactory(_EscapedLogRecord)
    if sys.excepthook is sys.__excepthook__:
        sys.excepthook = _print_traceback
    if threading.excepthook is threading.__excepthook__:
        threading.excepthook = lambda hook: _print_traceback(hook.exc_type, hook.exc_value, hook.exc_traceback)


class _EscapedLogRecord(logging.LogRecord):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.exc_info:  # a formatter takes this text in place of its own
            self.exc_text = _format_traceback(*self.exc_info)

    def getMessage(self) -> str:
        return escape_lines(super().getMessage())


def _format_traceback(
    kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
) -> str:
    return escape_lines("".join(traceback.format_exception(kind, error, trace)).rstrip("\n"))


def _print_traceback(kind: type[BaseException], error: BaseException | None, trace: TracebackType | None) -> None:
    print(_format_traceback(kind, error, trace), file=sys.stderr)
