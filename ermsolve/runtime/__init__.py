"""Where a solver runs, from the clock of one call to a cluster."""
