"""The report of a fleet: one document, and its forms as a table, as JUnit and as a page."""
