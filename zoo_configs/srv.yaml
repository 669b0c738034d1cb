default:
  learning_rate: [0.003, 0.001, 0.0002]
