from lintlife.cli import main

main()
