"""Measuring models on labelled audio, and reporting the results."""
