"""The Helm client."""
