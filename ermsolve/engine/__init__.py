"""What the exact searches share: the branch-and-bound driver, schedules and compiled kernels."""
