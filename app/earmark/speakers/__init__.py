"""The speaker recogniser."""
