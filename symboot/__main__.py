import sys

from symboot.cli import main

sys.exit(main())
