"""Acts for restricted agents: dispatch, proposals, staging, the ledger and confinement."""
