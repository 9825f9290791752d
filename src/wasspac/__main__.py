from wasspac.cli import main

main()
