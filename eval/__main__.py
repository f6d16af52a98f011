import sys

from veridic.cli.main import main

main(["eval", *sys.argv[1:]])
