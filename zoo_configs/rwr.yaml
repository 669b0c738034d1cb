continuous:
  min_sigma: [0.2, 0.05, 0.02, 0.003]
