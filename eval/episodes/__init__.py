"""Episodes: a recommender and a simulated user take turns. `users/` has the simulators."""
