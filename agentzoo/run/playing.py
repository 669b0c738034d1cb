"""Shows an agent at work, in a window or a video."""

import io
import itertools
import logging
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
from PIL import Image

from agentzoo.data.spaces import Array
from agentzoo.envs.lanes import Env
from agentzoo.envs.source import make_env
from agentzoo.errors import UsageError
from agentzoo.run.agent import Agent
from agentzoo.run.evaluation import EVALUATION_CAP
from agentzoo.system import atomic_write

_log = logging.getLogger("agentzoo")
_VIDEO_CODECS = {".mp4": "libx264", ".webm": "libvpx-vp9"}
# A GIF is built in memory, so it keeps at most this many frames. Browsers slow down faster ones.
_MOST_GIF_FRAMES, _FASTEST_GIF = 1500, 50


def play(
    agent: Agent,
    episodes: int = 1,
    out: str | os.PathLike[str] | None = None,
    first_seed: int = 0,
) -> list[float]:
    """Run episodes in a window, or into the GIF or video file `out`. Give their returns."""
    file = None if out is None else Path(out).expanduser()
    if file and file.suffix.lower() not in (".gif", *_VIDEO_CODECS):
        raise UsageError(f"The file must end in .gif, .mp4 or .webm, but it is {file.name!r}.")
    if episodes < 1:
        raise UsageError(f"Playing takes at least one episode, not {episodes}.")
    has_screen = sys.platform != "linux" or any(
        os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER")
    )
    if not file and not has_screen:
        raise UsageError(
            "There is no screen to open a window on. Write a file with --out play.gif."
        )
    returns: list[float] = []
    absent = ["SDL_AUDIODRIVER"] + ([] if has_screen else ["SDL_VIDEODRIVER"])
    with _dummy_drivers(absent), _drawable(agent, "rgb_array" if file else "human") as env:
        moments = _run(agent, env, range(first_seed, first_seed + episodes), returns)
        if file:
            frames = (_frame(env, has_screen) for _ in moments)
            suffix, rate = file.suffix.lower(), env.metadata.get("render_fps") or 30
            data = _gif(frames, rate) if suffix == ".gif" else _video(frames, rate, suffix)
            file.parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(file) as stream:
                stream.write(data)
        for _ in moments:
            if not file and _window_was_closed():
                break
    return returns


def _drawable(agent: Agent, mode: str) -> Env:
    source = agent.collector.source
    if source.spec is None:
        if source.factory is None or source.instance.render_mode != mode:
            raise UsageError(
                f"Playing needs an env's id, or a function that makes it with render_mode={mode!r}."
            )
        return source.factory()
    if mode not in source.instance.metadata.get("render_modes", ()):
        raise UsageError(f"{source.id} cannot be drawn: it has no render mode {mode!r}.")
    return make_env(source.spec, render_mode=mode)


@contextmanager
def _dummy_drivers(variables: list[str]) -> Iterator[None]:
    """Left to look for a sound card or a screen that is not there, SDL prints pages of errors."""
    unset = [name for name in variables if name not in os.environ]
    os.environ.update(dict.fromkeys(unset, "dummy"))
    try:
        yield
    finally:
        for name in unset:
            del os.environ[name]


def _window_was_closed() -> bool:
    """Gymnasium's own envs take no notice of it."""
    pygame = sys.modules.get("pygame")
    return bool(pygame and pygame.display.get_init() and pygame.event.peek(pygame.QUIT))


def _frame(env: Env, has_screen: bool) -> Array:
    uses_opengl = hasattr(env.unwrapped, "mujoco_renderer")
    if uses_opengl and not has_screen and not os.environ.get("MUJOCO_GL"):
        raise UsageError("Without a screen, MuJoCo draws only with MUJOCO_GL=egl or osmesa set.")
    return np.asarray(env.render())


def _run(agent: Agent, env: Env, seeds: range, returns: list[float]) -> Iterator[None]:
    """Pause at each state, the last one too."""
    limit = agent.collector.source.time_limit or agent.settings.max_episode_steps or EVALUATION_CAP
    for seed in seeds:
        observation, state = env.reset(seed=seed)[0], None
        returns.append(0.0)
        yield
        for _ in range(limit):
            action, state = agent.predict(observation, state)
            observation, reward, terminated, truncated, _ = env.step(action)
            returns[-1] += float(reward)
            yield
            if terminated or truncated:
                break


def _gif(frames: Iterator[Array], rate: float) -> bytes:
    stride = int(-(-rate // _FASTEST_GIF))
    kept = itertools.islice(frames, 0, _MOST_GIF_FRAMES * stride, stride)
    first, *others = (
        Image.fromarray(frame).quantize(method=Image.Quantize.FASTOCTREE) for frame in kept
    )
    if next(frames, None) is not None:
        _log.warning("The GIF ends after %s frames. A video has no limit.", _MOST_GIF_FRAMES)
    file = io.BytesIO()
    first.save(
        file, "GIF", save_all=True, append_images=others, duration=1000 * stride / rate, loop=0
    )
    return file.getvalue()


def _video(frames: Iterator[Array], rate: float, suffix: str) -> bytes:
    try:
        import imageio_ffmpeg
    except ImportError:
        raise UsageError(
            "Videos need the 'video' extra. In a clone of agentzoo, run: pip install \".[video]\". "
            "A .gif needs nothing."
        ) from None
    # The codecs take only even sizes.
    even = (frame[: frame.shape[0] // 2 * 2, : frame.shape[1] // 2 * 2] for frame in frames)
    first = next(even)
    with tempfile.TemporaryDirectory() as folder:
        file, size = Path(folder, "video" + suffix), (first.shape[1], first.shape[0])
        options = {"codec": _VIDEO_CODECS[suffix], "ffmpeg_log_level": "error"}
        writer = imageio_ffmpeg.write_frames(
            str(file), size, fps=rate, macro_block_size=2, **options
        )
        with closing(writer):
            writer.send(None)
            for frame in itertools.chain([first], even):
                writer.send(frame.tobytes())
        return file.read_bytes()
