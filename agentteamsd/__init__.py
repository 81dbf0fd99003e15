"""Keeps a team of AI agents rendered for every host, under one write policy."""
