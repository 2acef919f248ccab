"""Running an evaluation: `prepare` makes its folder, `runner` schedules its jobs, and `worker` does each one."""
