"""What an algorithm must do, and what algorithms share. Start at `algorithm.py`."""
