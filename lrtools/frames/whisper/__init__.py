"""Pretrained speech encoders. Only `whisper` imports PyTorch, and only `hub` imports that."""
