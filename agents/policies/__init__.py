"""Policies, which give each intervention a value.

Start with `simple.py`, whose policies weigh no evidence. Those in `lookahead.py` weigh many graphs,
and those in `local.py` test one part of the single graph that a learner holds.
"""
