"""The model file: versioned JSON that is validated on reading, and runs no code."""
