from mergemend.hosts.aws.task import main

if __name__ == "__main__":
    main()
