"""Envs whose memory is not all in their own process. They need only NumPy."""

import mmap
import os
import subprocess
import sys
import time

from troubled import Relay

MIB = 1 << 20
KEPT = []

# It ignores SIGTERM. With "twice" it forks again, and its first process exits.
SIMULATOR = """
import os, signal, sys, time
if sys.argv[2] == "twice" and os.fork():
    os._exit(0)
signal.signal(signal.SIGTERM, signal.SIG_IGN)
held = b"x" * (int(sys.argv[1]) << 20)
print(flush=True)
time.sleep(300)
"""


class Simulated(Relay):
    """Starts a program, and leaves it running even when it is closed."""

    def __init__(self, mib=1, detach="twice", start_seconds=0):
        command = [sys.executable, "-S", "-c", SIMULATOR, str(mib), detach, "simulator"]
        self.simulator = subprocess.Popen(
            command, stdout=subprocess.PIPE, start_new_session=detach != "no"
        )
        self.simulator.stdout.readline()
        time.sleep(start_seconds)


class Late(Relay):
    """Loads much once in a process, at its first step, and takes some more for each instance."""

    own = None

    def step(self, action):
        if not KEPT:
            KEPT.append(b"x" * (120 * MIB))
        self.own = self.own or b"x" * (6 * MIB)
        return super().step(action)


class Sharing(Relay):
    """Has a shared mapping, and a file in memory that it does not map."""

    def __init__(self):
        self.mapping = mmap.mmap(-1, 20 * MIB)
        self.file = os.memfd_create("frames")
        for _ in range(20):
            self.mapping.write(b"x" * MIB)
            os.write(self.file, b"x" * MIB)


class Leaking(Simulated):
    """Leaks in each step after its first hundred: into its simulator, a mapping or /dev/shm."""

    def __init__(self, into, prefix="", kib=128):
        self.into, self.bytes, self.age = into, kib << 10, 0
        self.path = f"/dev/shm/{prefix}-{os.getpid()}-{id(self)}"
        if into == "simulator":
            code = "import os\nheld = []\nwhile True: held.append(os.read(0, 1 << 16) or exit())"
            self.sink = subprocess.Popen(
                [sys.executable, "-S", "-c", code], stdin=subprocess.PIPE, start_new_session=True
            ).stdin

    def step(self, action):
        self.age += 1
        if self.age > 100:
            time.sleep(0.005)
            self.leak(b"x" * self.bytes)
        return super().step(action)

    def leak(self, data):
        if self.into == "mapping":
            KEPT.append(mmap.mmap(-1, len(data)))
            KEPT[-1].write(data)
        elif self.into == "closed files":
            with open(f"{self.path}-{self.age}", "wb") as file:
                file.write(data)
        else:
            if self.into == "open file" and self.age == 101:
                self.sink = open(self.path, "wb")  # noqa: SIM115
            self.sink.write(data)


class SlowToClose(Relay):
    """Notes its opening and its closing in a file."""

    def __init__(self, log, seconds):
        self.log, self.seconds = log, seconds
        self.note("opened")

    def close(self):
        time.sleep(self.seconds)
        self.note("closed")

    def note(self, what):
        with open(self.log, "a") as file:
            print(what, file=file)


class Fussy(Late):
    """Allows one action in each step, and loads its memory only after twenty."""

    age = 0

    def action_masks(self):
        return [option == self.cue for option in range(4)]

    def step(self, action):
        assert action == self.cue
        self.age += 1
        return super().step(action) if self.age > 20 else Relay.step(self, action)
