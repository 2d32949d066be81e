"""The contract: the promises that every model and task must keep, ours and users' alike.

Start at `checking.py`. It runs a few subjects, and the other modules each check one kind of class.
"""
