"""The HTML page of `qcoll report`: results -> pairs, surveys -> findings, charts -> page."""
