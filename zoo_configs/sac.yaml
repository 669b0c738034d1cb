default:
  total_steps: 30000

MountainCarContinuous-v0:
  total_steps: 10_000
  normalize_observations: true
  gamma: 0.999
  train_freq: 32
  ent_coef: 0.1

Pendulum-v1:
  total_steps: 10_000
  normalize_observations: true
  learning_rate: [0.002, 0.0005]
  ent_coef_init: 0.2
