CartPole-v1:
  total_steps: 300_000
  normalize_observations: true
  n_episodes: 32
  gamma: 1.0
  degree: 1
  target_kl: [0.02, 0.003]

Acrobot-v1:
  total_steps: 300_000
  normalize_observations: true
  degree: 3
  target_kl: [0.03, 0.0075]
  n_episodes: 128
  gamma: 0.99

MountainCar-v0:
  total_steps: 1_500_000
  normalize_observations: true
  policy: fourier
  policy_options: {order: 3}
  n_episodes: 64
  gamma: 1.0
  target_kl: [0.1, 0.02]

MountainCarContinuous-v0:
  total_steps: 1_500_000
  normalize_observations: true
  policy: fourier
  policy_options: {order: 3}
  gamma: 1.0
  log_std_init: 0.7
  target_kl: [0.05, 0.01]
  n_episodes: 64

Pendulum-v1:
  total_steps: 1_000_000
  normalize_observations: true
  degree: 3
  policy: fourier
  policy_options: {order: 3}
  target_kl: [0.1, 0.025]
  n_episodes: 128
  gamma: 1.0
  log_std_init: -1.0

LunarLander-v3:
  total_steps: 800_000
  normalize_observations: true
  n_episodes: 64
  n_envs: 64
  gamma: 1.0
  degree: 1
  target_kl: [0.05, 0.01]
  max_episode_steps: 300

LunarLanderContinuous-v3:
  total_steps: 800_000
  normalize_observations: true
  n_episodes: 64
  n_envs: 64
  gamma: 1.0
  degree: 1
  target_kl: [0.05, 0.01]
  max_episode_steps: 300
  log_std_init: -0.5

Swimmer-v5:
  total_steps: 400_000
  normalize_observations: true
  gamma: 1.0
  degree: 0
  log_std_init: 0.0
  target_kl: [0.3, 0.05]
  n_episodes: 32
  max_episode_steps: 300
  n_envs: 32

Hopper-v5:
  total_steps: 400_000
  normalize_observations: true
  gamma: 0.998
  degree: 0
  log_std_init: -0.3
  target_kl: [0.1, 0.02]
  n_episodes: 32

HalfCheetah-v5:
  total_steps: 400_000
  normalize_observations: true
  gamma: 1.0
  degree: 0
  log_std_init: -1.0
  target_kl: [0.1, 0.02]
  n_episodes: 64
  max_episode_steps: 200
