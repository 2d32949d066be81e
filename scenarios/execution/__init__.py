"""Running a scenario: in this process, in several, or on a cluster.

Start at `runner.py`. `workers.py` shares out any jobs, by way of `processes.py` or `cluster.py`.
`estimate.py` tells beforehand how long a run will take, and `progress.py` how far it has come.
"""
