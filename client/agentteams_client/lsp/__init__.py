"""`agentteams lsp`: a language server that only translates to and from `preview`."""
