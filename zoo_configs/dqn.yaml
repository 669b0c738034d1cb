default:
  total_steps: 50000
  learning_rate: [0.001, 0.0005, 0.0001]

CartPole-v1:
  total_steps: 50_000
  normalize_observations: true
  gamma: 0.99
  target: double
  n_steps: 5
  loss: huber
  target_update_interval: 200
  exploration_final_eps: 0.04
  learning_rate: [0.001, 0.0003, 0.000001]

Acrobot-v1:
  total_steps: 50_000
  normalize_observations: true
  gamma: 0.99
  target: double
  n_steps: 3
  learning_rate: [0.001, 0.00005]

MountainCar-v0:
  total_steps: 80_000
  normalize_observations: true
  gamma: 0.99
  target: double
  n_steps: 3
  learning_rate: [0.002, 0.0001]
