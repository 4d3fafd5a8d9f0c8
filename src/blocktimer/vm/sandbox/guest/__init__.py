"""The Python that runs inside the guest, beside the actor. The host trusts none of it.

Any edit here, or in a module that this imports, changes the guest's hash: run `make guest`.
"""
