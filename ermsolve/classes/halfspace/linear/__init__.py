"""A halfspace problem in the form that the searches take."""
