"""Planning from files: snapshots and drive tests in, plans and reports out."""
