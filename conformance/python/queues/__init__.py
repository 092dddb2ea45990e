"""One job, and a small application for each library that runs it."""
