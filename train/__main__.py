from veridic.cli.main import main

main()
