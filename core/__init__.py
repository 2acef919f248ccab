"""Errors, settings and safe writes."""
