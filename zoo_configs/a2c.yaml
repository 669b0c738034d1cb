default:
  learning_rate: [0.001, 0.0003, 0.00005]

discrete:
  activation: tanh

CartPole-v1:
  total_steps: 200_000
  normalize_observations: true
  net_arch: []
  critic_net_arch: [32, 32]
  critic_activation: relu
  gamma: 0.99
  n_steps: 64
  gae_lambda: 1.0
  learning_rate: [0.01, 0.002]

Acrobot-v1:
  total_steps: 200_000
  normalize_observations: true
  gamma: 0.99
  learning_rate: [0.001, 0.0001]

MountainCarContinuous-v0:
  total_steps: 1_000_000
  normalize_observations: true
  policy: fourier
  policy_options: {order: 3}
  critic: fourier
  n_steps: 512
  gamma: 0.999
  gae_lambda: 1.0
  log_std_init: 0.7
  learning_rate: [0.05, 0.005]

Pendulum-v1:
  total_steps: 4_000_000
  normalize_observations: true
  policy: rbf
  policy_options: {per_axis: 4}
  critic: fourier
  std: fixed
  log_std_init: 0.0
  n_envs: 100
  n_steps: 200
  gae_lambda: 1.0
  learning_rate: [0.08, 0.008]
