"""The pages of the rules that `lintlife trace` reports."""
