"""Models that judge a cause from a 2 × 2 table of cases.

Start with `base.py`, and then `delta_p.py`, the simplest model. `causal_support.py` is the Bayesian
one: its priors are in `priors.py`, and its marginal likelihoods in `evidence.py` and `beta_mgf.py`.
"""
