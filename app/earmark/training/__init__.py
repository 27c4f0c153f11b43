"""From folders of audio to model bundles."""
