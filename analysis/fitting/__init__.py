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

What participants do:

- A *judgement*, *answer* or *response* is what someone said when asked. `Response` is also the part
  of a model that turns its values into answers. A *report* is an answer that names a whole graph.
- An *intervention* or *move* is what someone did to set up a trial. A *choice* is a move, except in
  `profile`, where it is an answer that picks one of some options.
- A *precedent* is the last answer and the number of answers so far, on which habits depend.
- A *yoked set* is a leader and those who were shown that leader's trials.

How a log is replayed:

- A *subject* is one row of a simulated session: an episode with one set of values, or a particle.
- A *moment* is a time between trials at which questions may be asked.
- A *step* is a place for one observation, a move or an answer, with its term of the likelihood.

A likelihood is *noisy* if it is a Monte Carlo estimate, for one of two reasons. A model's
randomness is NUMERICAL if it only approximates an integral, and then its draws are held fixed. It
is HIDDEN if it stands for events that the data do not show, such as a trial that was missed through
inattention. Such *hidden state* needs a particle filter.
"""
