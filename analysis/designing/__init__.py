"""Planning a study before it is run. There are three commands, each in the module of its name.

`design` asks how well an experiment tells rival theories apart. Start with `discriminability`,
which picks a method. `evidence` and `shared_trial_evidence` estimate marginal likelihoods,
`synthetic_likelihood` stands in for them with yoked sets, and `classification` and
`shared_parameters` turn them into accuracies and sample sizes. `search` looks through a `space` of
designs for a better one.

`power` finds the sample size for a t-test, by the method in `power_simulation`.

`flexibility` finds the share of a model's parameter space that gives each effect.

These words are used throughout:

- A rival is a model with a prior over its parameters. A point is one set of values from that prior.
- An order is one random draw of a problem's trials and outcomes.
- With shared trials, one run of the learner for each order and point scores many subjects. Replay
  needs a run for each subject and point.
- A study is several subjects of one rival. It has shared parameters if they all have the same
  unknown values, which has nothing to do with shared trials.
"""
