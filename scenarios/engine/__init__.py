"""Taking simulated subjects through an experiment, and recording what happens.

Start at `session.py`, which has the steps of one problem, and `roles.py`, which puts them in order.
`cohort.py` joins a session to the apparatus, the clocks and the log. `experiment.py` is the way in.

These words are used throughout:

- A cohort is some subjects who are simulated together. Its arrays have a row for each subject.
- The apparatus knows the truth of a problem, and turns a move into a trial's outcome.
- A leader chooses its moves. Its partners are yoked to it: a follower repeats the moves, and an
  observer watches them. A leader and its partners are a yoked set, and share a subject number.
- A move, also called an intervention or a choice, is what a subject does on a trial.
- Timing is individual if thinking takes time, so that each subject needs a separate clock.
- A problem is one run of trials, which a learner begins afresh. Its rules list its possible moves
  and questions.
- A probe puts some questions to the subjects between trials. The learner has a value for each, and
  the response turns values into answers. A report is an answer that names a whole hypothesis, such
  as a causal graph.
- A response's habits, such as repeating oneself, depend on its precedent: the previous answer.
- `Draws` gives random numbers that depend only on the subject, the trial and a named purpose.
- A scenario's arms are versions of its experiment. A cell is one arm at one point of a sweep, and a
  condition is one group in one cell. A part is some of a condition's subjects, stored together.
- `TIE` is the tolerance within which two numbers count as equal.
"""
