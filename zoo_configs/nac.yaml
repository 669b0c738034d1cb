CartPole-v1:
  total_steps: 60_000
  normalize_observations: true
  target_kl: [0.01, 0.002]
  n_steps: 128

Acrobot-v1:
  total_steps: 100_000
  normalize_observations: true
  target_kl: [0.03, 0.005]
  n_steps: 200
  gae_lambda: 0.7

MountainCar-v0:
  total_steps: 400_000
  normalize_observations: true
  policy: fourier
  policy_options: {order: 3}
  critic: fourier
  n_steps: 256
  target_kl: [0.1, 0.005]
  gae_lambda: 0.95

Pendulum-v1:
  total_steps: 200_000
  normalize_observations: true
  critic: fourier
  critic_options: {order: 3}
  solver: matrix_free
  policy: fourier
  policy_options: {order: 3}
  target_kl: [0.2, 0.05]
  n_steps: 200
  gae_lambda: 0.7
  gamma: 0.98
  log_std_init: 0.0
