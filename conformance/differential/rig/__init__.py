"""Sends the same bytes to lockyard and to Redis, and compares what comes back."""
