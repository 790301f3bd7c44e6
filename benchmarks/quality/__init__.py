"""asv's benchmarks of how good the workloads' answers are. Smaller is better in each."""
