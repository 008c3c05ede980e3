"""What the training rows say of a fit: its residuals, and what they show."""
