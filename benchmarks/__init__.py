"""Measurements on real audio. Run each from the repository's root: python -m benchmarks.NAME"""
