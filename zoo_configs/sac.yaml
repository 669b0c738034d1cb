default:
  total_steps: 30000

Pendulum-v1:
  total_steps: 10_000
  normalize_observations: true
  learning_rate: [0.002, 0.0005]
  ent_coef_init: 0.2
