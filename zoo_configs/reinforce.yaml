continuous:
  learning_rate: [0.005, 0.003, 0.001]
