"""What Doall is timed against."""
