default:
  learning_rate: [0.003, 0.001, 0.0002]

agentzoo/LQR-v0:
  total_steps: 200_000
  max_std: 0.5
  min_std: 0.3
  learning_rate: [0.003, 0.0002]

Pendulum-v1:
  total_steps: 1_500_000
  normalize_observations: true
  n_envs: 64
  net_arch: [32, 32]
  learning_rate: [0.003, 0.0005]
  max_std: 0.5
  min_std: 0.3

MountainCarContinuous-v0:
  total_steps: 600_000
  normalize_observations: true
  n_envs: 64
  net_arch: [32]
  gamma: 0.99
  learning_rate: [0.001, 0.0003]
  max_std: 1.0
  min_std: 0.3
  max_value: 100.0
  critic_rate: 5.0
