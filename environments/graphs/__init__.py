"""What the lights and the aliens share: a hidden causal graph, and the likelihoods of trials.

Start with `rules`. `hypotheses` has the sets of graphs that subjects consider, and
`likelihood_table` the chance of every trial under each. `matrices` and `notation` handle graphs as
arrays and as text.
"""
