"""Voices as vectors, and a Bayesian model of them."""
