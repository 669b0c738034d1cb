default:
  total_steps: 30000
  learning_rate: [0.001, 0.0005, 0.0001]

MountainCarContinuous-v0:
  total_steps: 120_000
  normalize_observations: true
  gamma: 0.99
  learning_starts: 0
  noise_std: 0.7
  noise_memory: 0.95
  n_steps: 5
  n_envs: 8
  gradient_steps: 1
  learning_rate: [0.001, 0.0002]

Pendulum-v1:
  total_steps: 12_000
  normalize_observations: true
  noise_std: 0.2
  learning_rate: [0.002, 0.0005]
  n_steps: 2
