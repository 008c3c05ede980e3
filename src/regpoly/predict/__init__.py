"""New rows for a fit: reading them, and the values, intervals and slopes there."""
