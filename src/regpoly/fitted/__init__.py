"""A fit as plain data: its polynomial, its uncertainty and the evidence for it."""
