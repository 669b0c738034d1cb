"""Base classes that hold what a family of algorithms shares."""
