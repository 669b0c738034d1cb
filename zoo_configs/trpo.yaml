CartPole-v1:
  total_steps: 80_000
  normalize_observations: true
  net_arch: [32]
  critic: linear
  target_kl: [0.01, 0.001]

Acrobot-v1:
  total_steps: 150_000
  normalize_observations: true
  net_arch: [32]
  critic: linear
  target_kl: [0.03, 0.005]

MountainCar-v0:
  total_steps: 400_000
  normalize_observations: true
  policy: fourier
  policy_options: {order: 3}
  critic: fourier
  n_steps: 256
  target_kl: [0.1, 0.005]
  gae_lambda: 0.95

MountainCarContinuous-v0:
  total_steps: 300_000
  normalize_observations: true
  policy: fourier
  policy_options: {order: 3}
  critic: fourier
  n_steps: 256
  gamma: 0.999
  gae_lambda: 0.98
  log_std_init: 1.0
  target_kl: [0.05, 0.01]

Pendulum-v1:
  total_steps: 150_000
  normalize_observations: true
  net_arch: [32]
  critic: fourier
  gamma: 0.97
  gae_lambda: 0.8
  n_steps: 200
  log_std_init: 0.0
  target_kl: [0.1, 0.02]

LunarLander-v3:
  total_steps: 500_000
  normalize_observations: true
  net_arch: [32]
  critic: linear
  n_steps: 256
  target_kl: [0.03, 0.005]
  gamma: 0.995
  gae_lambda: 0.97

LunarLanderContinuous-v3:
  total_steps: 500_000
  normalize_observations: true
  net_arch: [32]
  critic: linear
  n_steps: 256
  target_kl: [0.03, 0.005]
  gamma: 0.995
  gae_lambda: 0.97
  log_std_init: -0.5

Swimmer-v5:
  total_steps: 300_000
  normalize_observations: true
  net_arch: []
  critic: linear
  n_envs: 4
  n_steps: 500
  gamma: 0.999
  gae_lambda: 0.97
  target_kl: 0.1
  log_std_init: 0.0

Hopper-v5:
  total_steps: 1_000_000
  normalize_observations: true
  net_arch: [32, 32]
  critic: linear
  n_envs: 8
  n_steps: 256
  target_kl: [0.04, 0.02, 0.01, 0.002]
  gamma: 0.995
  gae_lambda: 0.97
  log_std_init: -0.3

HalfCheetah-v5:
  total_steps: 1_500_000
  normalize_observations: true
  net_arch: [32, 32]
  activation: relu
  critic: linear
  n_steps: 256
  target_kl: [0.1, 0.04, 0.01]
  gamma: 0.97
  gae_lambda: 0.9
  log_std_init: -1.0
