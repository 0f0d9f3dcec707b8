"""Settings to trials to results, resumable and in parallel."""
