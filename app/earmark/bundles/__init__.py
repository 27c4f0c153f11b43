"""How models and their statistics are written down."""
