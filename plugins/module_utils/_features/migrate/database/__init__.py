"""The phase that moves the accounting records to another database."""
