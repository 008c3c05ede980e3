"""The settings of the inputs that are best, for one target or several."""
