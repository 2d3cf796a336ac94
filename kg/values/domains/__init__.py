"""Domains as plain records, and the judging of columns, which crawl workers and the store do alike."""
