"""Draws the HTML page of `qcoll report`, from JSON in which the C code has judged the results."""
