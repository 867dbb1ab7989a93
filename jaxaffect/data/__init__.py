"""From the files that people have to TFDS records, and from records to batches. Imports no JAX."""
