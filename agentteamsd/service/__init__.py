"""What each request does: projects, the writer queue, approvals and events."""
