"""The methods. Each wires shared steps, and owns only its prompts and what makes it different."""
