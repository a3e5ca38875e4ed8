"""Reading files and data frames into typed columns."""
