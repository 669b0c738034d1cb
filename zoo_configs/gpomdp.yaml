continuous:
  learning_rate: [0.03, 0.01, 0.002]
