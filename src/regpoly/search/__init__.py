"""Choosing degree, penalty and alpha by cross-validation."""
