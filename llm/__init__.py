"""Chat models, hosted and local, behind one interface."""
