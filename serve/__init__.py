"""The HTTP server with its web page, and the MCP server.

- `deployment`: the data sets, methods and models that a server offers.
- `server`: the token, the socket, and starting and stopping.
- `app`, `routes`: the FastAPI application and its routes.
- `guard`: authentication, size limits and request ids.
- `keys`, `access`: the keys for a data set or a user, and what their holders may reach.
- `metrics`: Prometheus metrics.
- `workers`: the threads that run graphs, behind a bounded queue.
- `event_groups`: stores the events of concurrent calls in one transaction.
- `schemas`, `responses`: the shapes of requests and replies, and errors as callers see them.
- `explain`: what a run understood, and the steps that it took.
- `mcp_server`: the tools for assistants.
"""
