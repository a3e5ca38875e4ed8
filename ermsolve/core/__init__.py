"""Problems, hypotheses, losses and results: what every class of hypotheses builds on."""
