"""Terms and their penalties, learnt from how smooth the target is along each input."""
