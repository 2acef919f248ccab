"""Devices, Hub loading, the text encoder and scoring over a shared prompt."""
