"""One module a host: how it reads a file, how we write one, and what it really grants."""
