"""Features, the parts that make decisions, and the augmented policy that joins them."""
