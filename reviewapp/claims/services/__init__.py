"""The rules and queries that pages, the API and workers share."""
