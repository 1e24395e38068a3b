"""Reverse inference: the terms that a map implies."""
