"""Risk scores: whole points for a few questions, and a probability for each total."""
