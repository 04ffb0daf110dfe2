"""Draws the page of `qcoll report` from the feed, in which feed.c has made every decision."""
