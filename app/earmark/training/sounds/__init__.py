"""Teaching a sound classifier from labelled clips."""
