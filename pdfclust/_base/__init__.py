"""Column types, input checks, compilation, threads and other shared groundwork."""
