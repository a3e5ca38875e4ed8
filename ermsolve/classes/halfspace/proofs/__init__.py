"""Certificates and their checkers. Nothing here is shared with a search."""
