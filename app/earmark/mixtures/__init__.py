"""Gaussian mixtures, built on statistics that add up.

Covariances are block-diagonal, of shape (n_components, n_blocks, size, size). A full covariance
is one block of every feature; a diagonal one is a block of size 1 for each feature. The same
formulas serve both.
"""
