"""The built-in methods, a module or package for each. A method holds its prompts, its own steps and its wiring."""
