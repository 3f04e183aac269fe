"""Edits of a flat image that a designer would make in its source file."""
