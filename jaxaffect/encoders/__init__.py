"""Pretrained text and image encoders in Flax, loaded from safetensors."""
