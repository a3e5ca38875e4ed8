"""The exact search for points cards. docs/card-search.md says why each bound holds."""
