"""Calling methods: scheduling, budgets, failures, batches and Ray."""
