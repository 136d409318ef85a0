"""From preprocessed BOLD to the series of the 68 regions."""
