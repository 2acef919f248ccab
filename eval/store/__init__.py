"""A run's files, in `run_folder`; and how runs, audits and batches go on where they stopped, in `resume`."""
