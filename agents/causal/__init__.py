"""Learners of a hidden causal graph."""
