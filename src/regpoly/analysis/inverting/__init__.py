"""From a reading back to the one input that gave it, and the least that can be detected."""
