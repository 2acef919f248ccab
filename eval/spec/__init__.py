"""What an evaluation is: its config, cases, variants and manifest."""
