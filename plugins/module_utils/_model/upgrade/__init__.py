"""The route of an upgrade, its limits, and the order in which nodes roll."""
