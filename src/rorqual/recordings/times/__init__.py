"""When each recording starts, from its name, its metadata or its sidecar."""
