"""Reads Mesa's dumps: one at a time in `reading`, or as the history of a shader in `series`."""
