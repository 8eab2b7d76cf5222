"""How error grows with a model's age, and what each schedule of retraining wins back."""
