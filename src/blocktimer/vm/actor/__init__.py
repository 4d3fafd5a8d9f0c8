"""What an actor meets under every executor: `pvm_host`, its attributes, and how its handlers are found.

It imports only the standard library, so that it can also run inside a sandbox. An executor lends it the
rest as `Tools`. Actors can read the text of every error raised here, so that text is consensus.
"""
