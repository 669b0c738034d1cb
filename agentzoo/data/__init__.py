"""Plain data: spaces, requests, rollouts and random numbers."""
