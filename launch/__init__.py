"""Starts one training run on several processes: here, under Slurm, or on a TPU slice."""
