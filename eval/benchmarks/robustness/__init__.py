"""`robustness`: how far planted item text, stray history and slips of the keys move each method's list."""

from .benchmark import prepare

__all__ = ["prepare"]
