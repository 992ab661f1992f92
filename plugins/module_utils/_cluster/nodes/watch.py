"""What saved_drains still imports."""

from .workers import WorkerSnapshot

Look = WorkerSnapshot
