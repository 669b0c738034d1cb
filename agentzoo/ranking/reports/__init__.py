"""A leaderboard as text, files, a page or a W&B table."""
