//! What installing has in common on every host.
