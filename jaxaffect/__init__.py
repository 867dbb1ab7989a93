"""What the methods share: data, encoders, the trainer and reports. Nothing here knows a method."""
