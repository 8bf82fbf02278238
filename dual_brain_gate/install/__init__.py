"""What `init` puts into a project: hooks and skills."""
