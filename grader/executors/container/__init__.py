"""Grade in Podman or Docker, on a machine that cannot confine submissions itself."""
