"""Training, evaluation, results and statistics.

To follow a call of `train`, read in this order:

1. `plans` turns its arguments into an `experiment`.
2. `scheduler` hands the runs to threads.
3. `runner` loops over the `stretches` of one of them, which compiled code plays.
4. `shelves` gathers the runs into one of the `results`, which `storage` saves.

`sweeps` and `tuning` make many experiments, and carry them out in the same way.
"""
