"""`python -m blocktimer`."""

from blocktimer.cli import main

if __name__ == "__main__":
    main()
