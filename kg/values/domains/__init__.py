"""Tests columns against Domains. Crawl workers and the store share this code, so that they agree."""
