"""Each benchmark turns a plan into cases, and the data that the methods may see."""
