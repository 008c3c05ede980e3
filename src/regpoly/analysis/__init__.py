"""Functions of a fit: its tables, inverses, optima and shorter forms."""
