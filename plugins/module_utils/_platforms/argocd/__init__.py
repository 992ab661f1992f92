"""Any platform's releases as Argo CD Applications."""
