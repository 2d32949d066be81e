"""Thin commands over the Python functions."""

from .app import main

__all__ = ["main"]
