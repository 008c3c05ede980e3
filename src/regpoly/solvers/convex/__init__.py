"""Other losses and constraints: convex programmes, solved in steps and certified by duality."""
