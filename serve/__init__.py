"""HTTP routes, the web page and MCP."""
