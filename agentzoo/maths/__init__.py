"""Estimators and solvers, as pure functions of tensors."""
