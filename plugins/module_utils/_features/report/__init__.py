"""Reports on a fleet, as JSON, JUnit, HTML and a table."""
