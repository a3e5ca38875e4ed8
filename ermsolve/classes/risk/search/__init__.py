"""The exact search for risk scores. docs/risk-search.md says why each bound holds."""
