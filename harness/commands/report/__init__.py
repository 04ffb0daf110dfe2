"""The HTML page of `qcoll report`: results -> study -> findings, charts -> page."""
