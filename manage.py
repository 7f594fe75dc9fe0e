#!/usr/bin/env python
from bugstudy.__main__ import main

if __name__ == "__main__":
    main()
