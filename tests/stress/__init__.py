"""Seeded stress tests. They are short unless STRESS=full."""

import os


def sized(short, full):
    return full if os.environ.get("STRESS") == "full" else short
