from ilpwrap.cli import main

main()
