"""What the suites written in Python share."""
