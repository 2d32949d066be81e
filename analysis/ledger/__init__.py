"""The source papers' claims, and whether each holds when it is run. Start with `replication`."""
