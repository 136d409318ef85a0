"""A run's results, each computed once from its saved fits."""
