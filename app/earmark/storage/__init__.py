"""Tables, queries and migrations. A query is a function of an open transaction."""
