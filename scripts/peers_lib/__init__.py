"""The parts of scripts/peers. Each library to be timed runs in its own process per rank."""
