"""A reporter."""
