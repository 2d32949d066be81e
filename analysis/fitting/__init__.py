"""Fitting models to each participant, and finding whether the answer can be trusted."""
