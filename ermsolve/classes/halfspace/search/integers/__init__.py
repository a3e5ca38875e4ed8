"""Halfspaces with integer weights: branch and bound over boxes of weight vectors."""
