"""What `pipelines.engines.cluster` installs and starts."""
