"""The parts of scripts/peers. Each peer runs in processes of its own, one per rank."""
