CartPole-v1:
  total_steps: 200_000
  pairs: 8
