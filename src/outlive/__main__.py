"""`python -m outlive`."""

from outlive.cli.main import main

if __name__ == "__main__":
    main()
