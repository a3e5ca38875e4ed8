"""One module for each solver of halfspaces: its options, and which searches it runs."""
