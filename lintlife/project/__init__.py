"""Files, settings, and the recorded questions on which the cache relies."""
