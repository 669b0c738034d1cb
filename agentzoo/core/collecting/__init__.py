"""Serves requests for experience."""
