"""The sound recogniser."""
