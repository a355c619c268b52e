"""Speed and memory, as ratios measured in one run. Use `make bench` on an idle machine."""
