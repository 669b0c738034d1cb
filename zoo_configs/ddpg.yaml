default:
  total_steps: 30000
  learning_rate: [0.001, 0.0005, 0.0001]

MountainCarContinuous-v0:
  total_steps: 20_000
  normalize_observations: true
  gamma: 0.99
  learning_starts: 0
  noise_std: 0.7
  noise_memory: 0.95
  n_steps: 3

Pendulum-v1:
  total_steps: 20_000
  normalize_observations: true
  noise_std: 0.2
  learning_rate: [0.002, 0.0005]
  n_steps: 2

LunarLanderContinuous-v3:
  total_steps: 120_000
  normalize_observations: false
  n_envs: 8
  gradient_steps: 1
  gamma: 0.99
  n_steps: 5
  noise_std: 0.3
  learning_rate: [0.001, 0.0002]
  rescale_values: false

Swimmer-v5:
  total_steps: 120_000
  normalize_observations: true
  n_envs: 8
  gradient_steps: 1
  gamma: 0.999
  n_steps: 20
  noise_std: 0.3
  learning_rate: [0.001, 0.0002]
  rescale_values: false

Hopper-v5:
  total_steps: 120_000
  normalize_observations: true
  n_envs: 8
  gradient_steps: 1
  gamma: 0.99
  n_steps: 5
  noise_std: 0.3
  learning_rate: [0.001, 0.0002]
  rescale_values: false

HalfCheetah-v5:
  total_steps: 120_000
  normalize_observations: true
  n_envs: 8
  gradient_steps: 1
  gamma: 0.98
  n_steps: 2
  noise_std: 0.3
  learning_rate: [0.001, 0.0002]
