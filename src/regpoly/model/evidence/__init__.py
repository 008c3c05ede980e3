"""The tables that a model is judged by: its coefficients, its variance and its residuals."""
