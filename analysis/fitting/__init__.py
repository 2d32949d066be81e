"""Fitting models to what participants did, and finding whether the answer can be trusted.

Start with `fit.py`, and then follow the method that you want to check.

- The data and the models: `histories`, `batches`, `rivals` and `candidates`.
- The likelihood: `likelihood`, which runs a `replay` of the log or a particle filter (`filtering`).
- Maximum likelihood for each participant: `individual`, which uses `search`. The parameters of the
  response are profiled out in `profile` and `rating_profile`, by `newton`.
- A hierarchical model of everyone: `pooled` and `inference`. They use importance sampling
  (`importance`, `sampling`), expectation propagation (`sites`, `priors`) and Gibbs sampling
  (`population`).
- Comparing models: `comparison`, `selection`, `predictive_check` and `recovery`.
- Saying what was found: `headline`, `sections` and `figures`.

Some words have one meaning throughout. A *candidate* is a model with its free parameters. An
*episode* is one participant on one problem. A *case* is one participant with one set of parameter
values, and many are evaluated at once. A parameter's *probit* is Φ⁻¹((value − low) / (high − low)),
for its bounds. `nll` is a negative log likelihood. The column `who` numbers the participants.
"""
