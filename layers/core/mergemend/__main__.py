from mergemend.cli.main import main

main()
