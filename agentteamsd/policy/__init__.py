"""The write policy: resolving, narrowing, auditing, wiring and loosening."""
