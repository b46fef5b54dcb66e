import sys

from streammix.main import main

sys.exit(main())
