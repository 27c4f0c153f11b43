"""The `earmark` command. Heavy modules are imported inside commands, to start quickly."""
