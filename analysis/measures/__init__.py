"""Numbers worked out from a log, for any task.

Start with `comparison.py`, which sets each role against its leader, and `contrasts.py`, which tests
any other difference. Both take a score from `measure.py`, reduce it to one value for each person or
yoked set in `terms.py`, and run the t-test in `estimator.py`. `summaries.py` takes means a part of
the log at a time.
"""
