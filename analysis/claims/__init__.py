"""The source papers' claims. Each module here lists its own as `CLAIMS`."""
