"""Halfspaces with integer weights: branch and bound over boxes of weight vectors.

Scores are exact integers if the data are short decimals. Otherwise their intervals include all
rounding, and a vector that those cannot settle is settled in long integers.
"""
