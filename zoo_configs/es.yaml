continuous:
  sigma: [0.2, 0.05, 0.02, 0.005]
  learning_rate: [0.05, 0.02, 0.005, 0.001]
