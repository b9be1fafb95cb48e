"""A second network namespace, joined to this one by a cable that can lose packets."""

import fcntl
import os
import random
import select
import struct
import subprocess
import threading
from contextlib import suppress

# From linux/if_tun.h.
TUNSETIFF, IFF_TAP, IFF_NO_PI = 0x400454CA, 0x0002, 0x1000


def tap(name):
    descriptor = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(descriptor, TUNSETIFF, struct.pack("16sH22x", name.encode(), IFF_TAP | IFF_NO_PI))
    return descriptor


class Cable:
    """`far` is the prefix of a command that runs at the other end. `loss` is a share of packets."""

    def __init__(self):
        self.loss, self.lost = 0.0, 0
        # Its own shared memory too, so that DDS has no way round the cable.
        hold = "mount -t tmpfs shm /dev/shm && ip link set lo up && echo && exec cat"
        self._holder = subprocess.Popen(
            ["unshare", "--net", "--mount", "sh", "-c", hold],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self._holder.stdout.readline()
        self.far = ["nsenter", f"--target={self._holder.pid}", "--net", "--mount", "--wd"]
        near, far = tap("near"), tap("far")
        subprocess.run(["ip", "link", "set", "far", "netns", str(self._holder.pid)], check=True)
        for prefix, name, address in ([], "near", "192.0.2.1"), (self.far, "far", "192.0.2.2"):
            for words in f"address add {address}/24 dev {name}", f"link set {name} up":
                subprocess.run([*prefix, "ip", *words.split()], check=True)
        threading.Thread(target=self._carry, args=({near: far, far: near},), daemon=True).start()

    def _carry(self, other_end):
        chance = random.Random(0)
        while True:
            for end in select.select(list(other_end), [], [])[0]:
                packet = os.read(end, 2048)
                if chance.random() < self.loss:
                    self.lost += 1
                else:
                    with suppress(OSError):
                        os.write(other_end[end], packet)
