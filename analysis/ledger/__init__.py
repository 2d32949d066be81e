"""The source papers' claims, and whether each holds when it is run.

Start with `replication`, which runs the claims and gives each its verdict. `claim` says what a
claim and a check are. Each other module holds the claims about one topic.
"""
