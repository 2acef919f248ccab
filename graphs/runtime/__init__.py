"""What a node runs with: resources, options and the `Run`."""
