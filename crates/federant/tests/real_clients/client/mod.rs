//! Programs under `exec`, and credential files that `federant` writes.
