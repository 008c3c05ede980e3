"""What a sample of the rows shows: a plan of terms and penalties, and a model of the errors."""
