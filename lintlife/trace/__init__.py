"""`lintlife trace`: runs a command under the probe, and makes findings of what that saw."""
