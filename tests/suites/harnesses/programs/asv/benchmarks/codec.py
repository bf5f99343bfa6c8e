"""Each iteration sleeps, which a busy machine disturbs far less than computing."""

import time

import pause


class Codec:
    params = (["plain", "absent", "broken"], [1])
    warmup_time = 0

    def setup(self, kind, factor):
        if kind == "absent":
            raise NotImplementedError

    def time_encode(self, kind, factor):
        assert kind != "broken", "bad input"
        time.sleep(factor * pause.MILLISECONDS / 1e3)


class Start:
    """The author asks for one cold call."""

    number = repeat = min_run_count = 1
    warmup_time = 0
    is_loaded = False

    def time_cold(self):
        if not self.is_loaded:
            time.sleep(0.1)
        self.is_loaded = True


def track_pause():
    return pause.MILLISECONDS


track_pause.unit = "bytes"


def peakmem_buffer():
    return b"x" * 30_000_000
