"""Memory, threads and locks in a PostgreSQL database that several servers share."""
