"""Halfspaces. The LP and the MILP are in formulations/, and the perceptron is in solvers/."""
