"""The faces that users hold. They carry the documentation, and leave the work to others."""
