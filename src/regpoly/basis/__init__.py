"""Well conditioned functions of each input, and their products as a basis to solve in."""
