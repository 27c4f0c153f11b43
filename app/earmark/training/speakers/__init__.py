"""Training the speaker recogniser from background speakers."""
