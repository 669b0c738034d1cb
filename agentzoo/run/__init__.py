"""The agent: its loop, evaluation, checkpoints and configs."""
