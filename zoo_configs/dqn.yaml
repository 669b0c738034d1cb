default:
  total_steps: 50000
  learning_rate: [0.001, 0.0005, 0.0001]

CartPole-v1:
  total_steps: 80_000
  normalize_observations: true
  target: double
  loss: huber
  gamma: 0.995
  n_envs: 8
  train_freq: 16
  gradient_steps: 8
  n_steps: 30
  target_update_interval: 1000
  learning_rate: [0.002, 0.0003, 0.00001]

Acrobot-v1:
  total_steps: 400_000
  target: double
  loss: huber
  n_envs: 16
  train_freq: 1
  gradient_steps: 2
  gamma: 0.99
  n_steps: 5
  target_update_interval: 2000
  learning_rate: [0.001, 0.00005]
  exploration_fraction: 0.1
  normalize_observations: true

MountainCar-v0:
  total_steps: 300_000
  normalize_observations: true
  target: double
  loss: huber
  n_envs: 4
  train_freq: 8
  gradient_steps: 8
  gamma: 0.99
  n_steps: 5
  target_update_interval: 500
  learning_rate: [0.003, 0.0001]
  exploration_fraction: 0.1
