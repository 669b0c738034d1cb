default:
  learning_rate: [0.003, 0.001, 0.0002]

agentzoo/LQR-v0:
  total_steps: 200_000
  max_std: 0.5
  min_std: 0.3
  learning_rate: [0.003, 0.0002]
