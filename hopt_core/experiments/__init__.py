"""Training, evaluation, results and statistics."""
