"""Models of contingency judgement."""
