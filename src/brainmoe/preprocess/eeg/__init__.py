"""Resting EEG to the alpha power of 68 cortical regions."""
