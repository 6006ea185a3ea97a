"""Threads, progress and the ledger of files used: what any long job needs."""
