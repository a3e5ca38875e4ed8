"""Points cards: yes/no questions, whole points for each, and a threshold."""
