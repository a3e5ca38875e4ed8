"""Searches for rules with several labels."""
