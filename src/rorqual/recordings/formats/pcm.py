"""Uncompressed samples, read as bytes into one reused buffer."""

from dataclasses import dataclass
from io import BufferedIOBase
from typing import cast

import numpy as np

from rorqual.recordings.formats.header import Blocks
from rorqual.recordings.storage import File

BLOCK_BYTES = 1 << 20  # Small enough to stay in the processor's cache for the next step.


@dataclass(frozen=True, slots=True)
class Pcm:
    """Interleaved little-endian samples of `width` bytes each, from byte `offset` of a file."""

    offset: int
    channels: int
    width: int
    floating: bool = False

    @property
    def frame_bytes(self) -> int:
        """Bytes from one frame to the next."""
        return self.channels * self.width

    def read(self, file: File, channel: int, first_frame: int, frames: int) -> Blocks:
        """Yield int16 as it is stored, and any other width as float32."""
        block = -(-min(frames, BLOCK_BYTES // self.frame_bytes) // 4) * 4  # 24-bit samples are unpacked in fours
        buffer = np.empty(block * self.frame_bytes, np.uint8)
        converted = np.empty(block * self.channels, np.float32)
        with file.open() as stream:
            stream.seek(self.offset + first_frame * self.frame_bytes)
            while frames > 0:
                space = buffer[: min(frames, block) * self.frame_bytes]
                count = cast(BufferedIOBase, stream).readinto(space.data) // self.frame_bytes
                if count == 0:
                    return
                frames -= count
                yield self._samples(buffer, channel, count, converted)

    def _samples(self, buffer: np.ndarray, channel: int, count: int, converted: np.ndarray) -> np.ndarray:
        def view(dtype: str) -> np.ndarray:
            return np.ndarray(count, dtype, buffer.data, (channel - 1) * self.width, (self.frame_bytes,))

        if self.floating:
            with np.errstate(all="ignore"):
                return view(f"<f{self.width}").astype(np.float32, copy=False)
        if self.width == 2:
            return view("<i2")
        if self.width == 3:
            from rorqual.recordings.formats import pcm24

            pcm24.unpack(buffer.view("<u4"), converted)
            return np.ascontiguousarray(converted[channel - 1 :: self.channels][:count])
        out = converted[:count]
        if self.width == 1:
            np.subtract(view("u1"), 128, out=out, dtype=np.float32)
            out *= 2.0**-7
        else:
            np.multiply(view(f"<i{self.width}"), 2.0 ** (1 - 8 * self.width), out=out, dtype="f4")
        return out
