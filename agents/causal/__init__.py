"""Learners of a hidden causal graph, one model to a file.

Start with `base.py`, and then `bayes.py`, the ideal learner. The other models mostly build on
`one_graph.py` (hold a single graph), `tally.py` (count outcomes) or `matching.py` (compare two
aliens' words). The numerical methods are in `inference`.
"""
