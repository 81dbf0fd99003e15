"""JSON-RPC: the method table, errors, transports and the OpenRPC document."""
