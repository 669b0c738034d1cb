"""The update compiler."""
