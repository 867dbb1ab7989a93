"""What is said about a trained model."""
