"""A bare firmware on a pseudo-terminal, which shares no code with the simulator."""

import os
import queue
import re
import select
import threading
import time
import tty
from math import dist

MOTION = {"G0", "G1", "G4", "G28", "G90", "G92", "M82", "M83", "M110", "M114", "M115", "M400"}


class PlainFirmware:
    """`pace` is how a move's time passes: not at all, before its `ok`, or in a queue with no limit."""

    def __init__(
        self,
        name="Marlin 2.0.9",
        others='echo:Unknown command: "{}"\nok',
        pace="instant",
        refusal="Error:checksum mismatch, Last Line: {last}\nResend: {next}\nok",
        refuses_every=0,
        counts_from_zero=False,
        tracks_e=True,
        halted=False,
    ):
        self.name, self.others, self.pace, self.refusal = name, others, pace, refusal
        self.refuses_every, self.counts_from_zero = refuses_every, counts_from_zero
        self.tracks_e, self.halted = tracks_e, halted
        self.received, self.pushes_mm = [], []
        self.at = dict.fromkeys("XYZE", 0.0)
        self._last = self._busy_until = 0
        self._relative_e = False
        self._lines = queue.Queue()
        self._closing = threading.Event()

    def __enter__(self):
        self._master, self._slave = os.openpty()
        tty.setraw(self._slave)
        self.port = os.ttyname(self._slave)
        self._threads = [threading.Thread(target=work, daemon=True) for work in (self._read, self._serve)]
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self.unplug()

    def unplug(self):
        if not self._closing.is_set():
            self._closing.set()
            self._lines.put(None)
            for thread in self._threads:
                thread.join()
            os.close(self._master)
            os.close(self._slave)

    def _read(self):
        partial = b""
        while not self._closing.is_set():
            if select.select([self._master], [], [], 0.02)[0]:
                *lines, partial = (partial + os.read(self._master, 4096)).split(b"\n")
                for line in filter(None, lines):
                    self.received.append(line.decode())
                    self._lines.put(line.decode())

    def _serve(self):
        for count, line in enumerate(iter(self._lines.get, None), start=1):
            if answer := self._answer(line, self.refuses_every and count % self.refuses_every == 0):
                os.write(self._master, f"{answer}\r\n".encode())

    def _answer(self, line, refuse):
        if line in ("M112", "M999") or self.halted:
            self.halted = line != "M999"
            return "!!" if self.halted else "ok"
        if framed := re.fullmatch(r"(N(\d+) (.*))\*(\d+)", line):
            checksum, number, line = int(framed[4]), int(framed[2]), framed[3]
            for byte in framed[1].encode():
                checksum ^= byte
            if checksum or refuse or (number != self._last + 1 and not line.startswith("M110")):
                return self.refusal.format(last=self._last, next=self._last + 1)
            self._last = 0 if line.startswith("M110") and self.counts_from_zero else number
        word = line.split()[0]
        if word not in MOTION:
            return self.others.format(line)
        values = {letter: float(value) for letter, value in re.findall(r" ([A-Z])(-?[\d.]+)", line)}
        return "\n".join([*self._run(word, values), "ok"])

    def _run(self, word, values):
        if word == "M115" and self.name:
            yield f"FIRMWARE_NAME:{self.name} PROTOCOL_VERSION:1.0"
        elif word == "M114":
            yield " ".join(f"{axis}:{value:.2f}" for axis, value in self.at.items())
        elif word in ("M82", "M83"):
            self._relative_e = word == "M83"
        elif word == "G92":
            self.at.update(values)
        elif word in ("G0", "G1"):
            self._move(values)
        if word in ("M400", "G4") or self.pace == "before ok":
            self._closing.wait(self._busy_until - time.monotonic())
        if word == "G4" and self.pace != "instant":
            self._closing.wait(values["P"] / 1000)

    def _move(self, values):
        push_mm = values["E"] - self.at["E"] * (not self._relative_e) if "E" in values else 0.0
        before, after = ([at.get(axis, self.at[axis]) for axis in "XYZ"] for at in ({}, values))
        self.at = dict(zip("XYZE", [*after, self.at["E"] + push_mm * self.tracks_e], strict=True))
        if abs(push_mm) > 1e-9:
            self.pushes_mm.append(push_mm)
        if self.pace != "instant":
            seconds = 60 * (dist(before, after) or abs(push_mm)) / values["F"]
            self._busy_until = max(self._busy_until, time.monotonic()) + seconds
