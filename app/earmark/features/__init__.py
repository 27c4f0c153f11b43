"""Features of 16 kHz mono audio. Arrays are (n_frames, n_features)."""
