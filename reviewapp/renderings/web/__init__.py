"""Pages, forms, URLs and API views."""
