"""A stream fed 4 ms blocks, against pyrnnoise fed the same blocks or the whole recording."""

import ctypes
from functools import partial
from time import thread_time

import numpy as np
from pyrnnoise import RNNoise, rnnoise

import unmask
from benchmarks.material import RATE_HZ, mixture
from benchmarks.peers import rnnoise_frames
from benchmarks.timing import Case
from unmask.audio.resampling import resample


def feed(blocks, rate_hz):
    stream = unmask.Stream(rate_hz)
    return [stream.process(block) for block in blocks]


def feed_rnnoise(blocks, rate_hz):
    denoiser = RNNoise(rate_hz)
    return [list(denoiser.denoise_chunk(block)) for block in blocks]


def feed_library(frames):
    """RNNoise's C library, with only the call itself in Python."""
    state, output = rnnoise.create(), (ctypes.c_float * rnnoise.FRAME_SIZE)()
    for pointer in frames:
        rnnoise.lib.rnnoise_process_frame(state, output, pointer)
    rnnoise.destroy(state)


def slowest_ms(blocks, rate_hz):
    stream, times_s = unmask.Stream(rate_hz), []
    for block in blocks:
        started = thread_time()
        stream.process(block)
        times_s.append(thread_time() - started)
    return 1000 * np.percentile(times_s, 99.9)


def cases(full):
    for rate_hz in (16000, 48000):
        x = resample(mixture(10).noisy, RATE_HZ, rate_hz)
        blocks = list(x.reshape(-1, rate_hz // 250))
        ours, peer = partial(feed, blocks, rate_hz), partial(rnnoise_frames, x, rate_hz)
        yield Case(f"live {rate_hz // 1000}k", 10, ours, "pyrnnoise whole", peer, 2)
        pcm = [np.int16(block[None] * 32767 / np.abs(x).max()) for block in blocks]
        peer = partial(feed_rnnoise, pcm, rate_hz)
        yield Case(f"live {rate_hz // 1000}k", 10, ours, "pyrnnoise 4 ms", peer, 2)
        if rate_hz == 48000:
            rows = (x * 16000 / np.abs(x).max()).reshape(-1, 480)
            pointers = [row.ctypes.data_as(ctypes.POINTER(ctypes.c_float)) for row in rows]
            yield Case("live 48k", 10, ours, "RNNoise in C", partial(feed_library, pointers), 2)
        for name, sound in (("speech", blocks), ("then silence", blocks + [0 * blocks[0]] * 9999)):
            print(f"  99.9th-percentile block, {name}: {slowest_ms(3 * sound, rate_hz):.2f} ms")
