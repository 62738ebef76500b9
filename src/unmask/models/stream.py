"""Cleaning audio as it arrives."""

import numpy as np
from numpy.typing import ArrayLike

from unmask.audio.arrays import MAX_CHANNELS, as_audio, check_rate
from unmask.core.defaults import Link
from unmask.core.errors import UnmaskError
from unmask.core.types import Array
from unmask.models import driver
from unmask.models.file import ModelSource, load_model
from unmask.models.own_bands import band_shares
from unmask.stages import join


class Stream:
    """Takes blocks of any size at `rate_hz`, and returns as many samples, `latency_ms` late.

    Blocks are (samples,) for one channel, or (channels, samples). The latency includes all
    buffering, and the stream does not resample. It never exceeds `delay_ms`, which for the model
    "live" may be from 5 to the default of 8. The `channels` share one mask until the stream has
    heard that they are separate tracks. `model`, `max_attenuation_db` and `link` are as for
    `enhance`.

    >>> stream = Stream(16000)
    >>> stream.process(np.zeros(64)).shape, stream.latency_ms
    ((64,), 7.9375)
    """

    def __init__(
        self,
        rate_hz: int,
        model: ModelSource = "live",
        channels: int = 1,
        *,
        max_attenuation_db: float | None = None,
        delay_ms: float | None = None,
        link: str = Link.AUTO,
    ) -> None:
        self.rate_hz, self._model = check_rate(rate_hz), load_model(model)
        if channels not in range(1, MAX_CHANNELS + 1):
            raise UnmaskError(f"channels={channels} must be from 1 to {MAX_CHANNELS}")
        self.channels = int(channels)
        if delay_ms is not None:
            self._model = self._model.within(delay_ms, self.rate_hz)
        self._floor, self._link = driver.floor_for(self._model, max_attenuation_db), link
        self._centres_hz = self._model.grid(self.rate_hz).centres_hz
        self.latency_samples = self._model.latency_samples(self.rate_hz)
        self.reset()

    @property
    def is_linked(self) -> bool:
        """Whether all channels now share one mask."""
        self._advance()
        return self._masking.masker.linker.is_shared

    def gains(self, centres_hz: ArrayLike) -> Array:
        """The newest gains, from the floor to 1, for a filter bank of your own.

        `centres_hz`, (bands,), must rise. Each band reaches halfway to its neighbours, and its gain
        is the root mean square of the model's within it. The result is (bands,) for one channel,
        or (channels, bands). It reflects every whole hop given so far, and is 1 before the first.

        >>> Stream(16000).gains([250, 500, 1000, 2000, 4000])
        array([1., 1., 1., 1., 1.], dtype=float32)
        """
        shares = band_shares(tuple(self._centres_hz), tuple(np.ravel(centres_hz)), self.rate_hz)
        self._advance()
        mask = self._masking.newest_mask
        if not mask.size:
            return np.ones((self.channels, len(shares))[self.channels == 1 :], np.float32)
        return np.sqrt(np.square(np.maximum(mask[..., -1].real, self._floor)) @ shares.T)

    @property
    def latency_ms(self) -> float:
        return 1000 * self.latency_samples / self.rate_hz

    def reset(self) -> None:
        """Forget everything heard so far, and drop the samples not yet returned."""
        self._masking = driver.start_model(
            self._model, self.rate_hz, self.channels, self._floor, link=self._link
        )
        self._ready = np.zeros((self.channels, self.latency_samples), np.float32)
        self._held: list[Array] = []
        self._flat = self.channels == 1

    def process(self, block: ArrayLike) -> Array:
        """The next cleaned samples, shaped as `block`. A refused block changes nothing."""
        audio = as_audio(block, "block")
        channels = audio[None] if audio.ndim == 1 else audio
        if len(channels) != self.channels:
            raise UnmaskError(
                f"block has shape {audio.shape}, but this stream takes ({self.channels}, samples)"
            )
        self._flat, samples = audio.ndim == 1, audio.shape[-1]
        self._held.append(channels.copy())  # Stages may keep it, and the caller may reuse it.
        if samples > self._ready.shape[1]:  # Until something is due, the work can wait.
            self._advance()
            if samples > self._ready.shape[1]:
                raise UnmaskError(
                    "a stage of this model looks further ahead than it declares; give it the right "
                    "`lookahead_frames`, which `unmask.check_model` tests"
                )
        output, self._ready = self._ready[:, :samples], self._ready[:, samples:]
        return output[0] if self._flat else output

    def flush(self) -> Array:
        """The last `latency_samples` samples. The stream then starts afresh."""
        self._advance()
        rest = join(self._ready, *self._masking.finish())
        flat = self._flat
        self.reset()
        return rest[0] if flat else rest

    def _advance(self) -> None:
        if held := self._held:
            self._held = []
            audio = held[0] if len(held) == 1 else join(*held)
            self._ready = np.concatenate((self._ready, *self._masking.feed(audio)), axis=1)
