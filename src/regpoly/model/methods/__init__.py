"""The methods of `Model`, by topic. They hold its documentation, and leave the work to others."""
