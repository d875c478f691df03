"""Label files of other tools, read by `reading.find`. Importing these modules does not load torch."""
