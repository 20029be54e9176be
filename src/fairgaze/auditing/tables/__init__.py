"""Scored faces in, an audit's tables out: the questions about eyes that are put to `stats`."""
