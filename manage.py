#!/usr/bin/env python
"""The same program as `errata`."""

from portal.cli import main

if __name__ == "__main__":
    main()
