"""Speed, measured beside PyTorch. Run the modules from the repository root, as in `python -m benchmarks.ced`."""
