"""What the analyses of the lights and the aliens share, since both have a hidden graph.

Start with `audit.py`, which takes an ideal learner through each subject's trials. `score.py` makes
the table of the command `score` from that, and `moves.py` makes sections of the report (`view.py`).
"""
