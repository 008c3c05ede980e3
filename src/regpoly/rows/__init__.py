"""From frames, files and Dask collections to batches of float64 rows."""
