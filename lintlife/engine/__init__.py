"""Discovery, screening, workers, cache and filters. Knows no rule by name."""
