"""Ways to value interventions."""
