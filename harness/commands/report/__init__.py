"""Draws the page of `qcoll report` from JSON that already holds every verdict and choice."""
