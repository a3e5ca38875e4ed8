"""The parts of `evaluate`: folds, baselines, metrics, and their text, figures and report."""
