"""The modules of scripts/peers. Each rank of a library that is timed runs in its own process."""
