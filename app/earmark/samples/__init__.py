"""Synthetic voices and clips, for the demo and for trying things out."""

from pathlib import Path

SAMPLES = Path(__file__).parent
