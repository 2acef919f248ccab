"""Importing what a user names as `module:object`."""

import pkgutil
import sys
from pathlib import Path
from typing import Any

from .errors import RecgraphError


def import_object(address: str, noun: str) -> Any:
    """Import `module:object` from an installed module or the working folder. An error calls it `noun`."""
    working_dir = str(Path.cwd())
    if working_dir not in sys.path:
        sys.path.append(working_dir)
    try:
        return pkgutil.resolve_name(address.replace(".py:", ":"))
    except (ImportError, AttributeError, ValueError) as error:
        raise RecgraphError(
            f"Can't load the {noun} {address!r}: {error}. Give module:object, for a module that is installed or in the "
            "working folder."
        ) from error
