"""What the data say about a fit: its uncertainty, and whether it is adequate."""
