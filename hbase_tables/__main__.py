import sys

from hbase_tables.cli.main import main

sys.exit(main())
