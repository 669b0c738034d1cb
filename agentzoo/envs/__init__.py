"""Environment back ends that are stepped from Python."""
