"""Records one episode's frames as a GIF or an MP4."""

from __future__ import annotations

import io
import math
import tempfile
from typing import Any

import gymnasium
import numpy as np

from rltrain_bridge.errors import ConfigError, PlainError, missing
from rltrain_bridge.factory import no_renderer
from rltrain_bridge.loading import import_library

MAX_FRAMES = 2000
# Viewers slow down a GIF with a higher frame rate.
MAX_FPS = 50


def import_encoder(module: str, package: str) -> Any:
    try:
        return import_library(module)
    except ImportError as error:
        raise ConfigError("env.python", missing(error, "a video"), f"install {package}") from None


class Gif:
    def __init__(self, fps: float) -> None:
        self.image = import_encoder("PIL.Image", "pillow")
        import_encoder("PIL.GifImagePlugin", "pillow")
        self.fps = fps
        self.frames: list[Any] = []

    def add(self, frame: Any) -> None:
        image = self.image.fromarray(frame)
        self.frames.append(image.quantize(method=self.image.Quantize.FASTOCTREE))

    def finish(self) -> bytes:
        first, *rest = self.frames
        gif = io.BytesIO()
        first.save(gif, "GIF", save_all=True, append_images=rest, duration=1000 / self.fps, loop=0)
        return gif.getvalue()


class Mp4:
    """H.264, streamed through FFmpeg."""

    def __init__(self, fps: float) -> None:
        self.ffmpeg = import_encoder("imageio_ffmpeg", "imageio-ffmpeg")
        self.fps = fps
        self.file = tempfile.NamedTemporaryFile(suffix=".mp4")  # noqa: SIM115
        self.writer: Any = None

    def add(self, frame: Any) -> None:
        if self.writer is None:
            height, width, *channels = frame.shape
            self.writer = self.ffmpeg.write_frames(
                self.file.name,
                (width, height),
                pix_fmt_in="gray" if not channels else "rgba" if channels == [4] else "rgb24",
                fps=self.fps,
                codec="libx264",
                macro_block_size=2,
            )
            self.writer.send(None)
        self.writer.send(frame)

    def finish(self) -> bytes:
        self.writer.close()
        with self.file:
            return self.file.read()


class VideoRecorder:
    def __init__(self, env: gymnasium.Env[Any, Any], video_format: str) -> None:
        if "rgb_array" not in env.metadata.get("render_modes", []):
            raise no_renderer("this environment does not list it")
        self.env = env
        rate = env.metadata.get("render_fps") or 30
        self.stride = math.ceil(rate / MAX_FPS)
        self.states = 0
        self.video = (Mp4 if video_format == "mp4" else Gif)(rate / self.stride)

    def capture_frame(self) -> None:
        if self.states % self.stride == 0 and self.states // self.stride < MAX_FRAMES:
            try:
                frame: Any = self.env.render()
            except gymnasium.error.DependencyNotInstalled as error:
                raise ConfigError("env.python", missing(error, "a video")) from None
            if not isinstance(frame, np.ndarray):
                raise PlainError(f"render gave {type(frame).__name__}, not an array")
            self.video.add(np.ascontiguousarray(frame, np.uint8))
        self.states += 1

    def capture_state(self, state: Any) -> None:
        """Renders a native task's state: MuJoCo's qpos, qvel and mocap_pos, or a classic task's
        `state`."""
        renderer: Any = self.env.unwrapped
        if hasattr(renderer, "set_state"):
            nq, nv = renderer.model.nq, renderer.model.nv
            qpos, qvel, renderer.data.mocap_pos.flat = np.split(state, [nq, nq + nv])
            renderer.set_state(qpos, qvel)
        else:
            renderer.state = state
        self.capture_frame()

    def encode_video(self) -> bytes:
        """Afterwards it records anew."""
        finished, self.video = self.video, type(self.video)(self.video.fps)
        self.states = 0
        return finished.finish()
