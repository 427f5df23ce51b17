from raydist.cli import main

main()
