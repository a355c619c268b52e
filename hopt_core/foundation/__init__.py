"""What every layer stands on: records, their compilation, input checks and safe writes."""
