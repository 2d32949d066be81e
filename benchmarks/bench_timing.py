"""Individual timing, against bare SimPy processes that learn nothing and log nothing."""

import plain_simpy
from bench_lights import DIAMOND, scenario
from harness import table, whole_run

ROLES = ["autonomous", "follower", "observer"]
TIMING = {"self_paced": True, "noise": 0.3}


def main():
    bare_rate = max(plain_simpy.self_paced() for _ in range(3))
    rows = [("plain_simpy.py: no learner, no log", bare_rate, 1.0)]
    for model, policy in [("simple_endorser", "random"), ("bayes", "information_gain")]:
        group = {"model": model, "policy": policy, "roles": ROLES, "timing": TIMING}
        rate = whole_run(scenario(2000, DIAMOND, **group), repeats=3)
        rows.append((f"`{model}` with `{policy}`", rate, rate / bare_rate))
    title = "Self-paced: 2,000 yoked sets of three, 25 trials, thinking noise, events on disk"
    table(title, ["", "Subject-trials per CPU s", "Ratio"], rows)
