#!/usr/bin/env python
"""The same program as `walkaround`, for use in a checkout."""

from reviewapp.server.cli import main

if __name__ == "__main__":
    main()
