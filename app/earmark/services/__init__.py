"""Everything that Earmark does. HTTP, the command line and `import earmark` all call this."""
