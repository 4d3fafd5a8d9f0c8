"""`make guest`: build the guest from today's source, cache it, and pin its hash."""

import re
from pathlib import Path

from blocktimer.vm.sandbox import guest_file, guests, pinned
from blocktimer.vm.sandbox.builder.assemble import build_guest

if __name__ == "__main__":
    guest, path = guests.add(guest_file.pack(build_guest())[1]), Path(pinned.__file__)
    path.write_text(re.sub(r'CURRENT = ".*"', f'CURRENT = "{guest}"', path.read_text()))
    print(guest)
