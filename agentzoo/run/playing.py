"""Shows an agent at work, in a window or a video."""

import itertools
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from PIL import Image

from agentzoo.data.spaces import Array
from agentzoo.envs.lanes import Env
from agentzoo.envs.source import make_env
from agentzoo.errors import UsageError
from agentzoo.run.agent import Agent
from agentzoo.run.evaluation import EVALUATION_CAP
from agentzoo.system import atomic_write

_VIDEO_SUFFIXES = (".mp4", ".webm")
# A GIF is built in memory, so it keeps at most this many frames. Browsers slow down faster ones.
_MOST_GIF_FRAMES, _FASTEST_GIF = 1500, 50


def play(
    agent: Agent, episodes: int = 1, out: Path | None = None, first_seed: int = 0
) -> list[float]:
    """Run episodes in a window, or into the GIF or video file `out`. Give their returns."""
    if out is not None and out.suffix.lower() not in (".gif", *_VIDEO_SUFFIXES):
        raise UsageError(f"The file must end in .gif, .mp4 or .webm, but it is {out.name!r}.")
    has_screen = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"} & set(
        os.environ
    )
    if out is None and not has_screen:
        raise UsageError(
            "There is no screen to open a window on. Write a file with --out play.gif."
        )
    spec, mode = agent.collector.source.spec, "human" if out is None else "rgb_array"
    if spec is None:
        raise UsageError("Playing needs an env that was named by its id.")
    if mode not in agent.collector.source.instance.metadata.get("render_modes", ()):
        raise UsageError(f"{spec.id} cannot be drawn: it has no render mode {mode!r}.")
    returns: list[float] = []
    with make_env(spec, render_mode=mode) as env:
        moments = _run(agent, env, range(first_seed, first_seed + episodes), returns)
        if out is not None:
            frames: Iterator[Any] = (env.render() for _ in moments)
            out.parent.mkdir(parents=True, exist_ok=True)
            write = _write_gif if out.suffix.lower() == ".gif" else _write_video
            write(frames, out, env.metadata.get("render_fps") or 30)
        for _ in moments:
            pass
    return returns


def _run(agent: Agent, env: Env, seeds: range, returns: list[float]) -> Iterator[None]:
    """Pause before each step."""
    limit = agent.collector.source.time_limit or agent.settings.max_episode_steps or EVALUATION_CAP
    for seed in seeds:
        observation, state, total = env.reset(seed=seed)[0], None, 0.0
        for _ in range(limit):
            yield
            action, state = agent.predict(observation, state)
            observation, reward, terminated, truncated, _ = env.step(action)
            total += float(reward)
            if terminated or truncated:
                break
        returns.append(total)


def _write_gif(frames: Iterator[Array], out: Path, rate: float) -> None:
    stride = int(-(-rate // _FASTEST_GIF))
    kept = itertools.islice(frames, 0, _MOST_GIF_FRAMES * stride, stride)
    first, *others = (
        Image.fromarray(frame).quantize(method=Image.Quantize.FASTOCTREE) for frame in kept
    )
    with atomic_write(out) as file:
        first.save(
            file, "GIF", save_all=True, append_images=others, duration=1000 * stride / rate, loop=0
        )


def _write_video(frames: Iterator[Array], out: Path, rate: float) -> None:
    try:
        import imageio_ffmpeg
    except ImportError:
        raise UsageError(
            "Videos need the 'video' extra. In a clone of agentzoo, run: pip install \".[video]\". "
            "A .gif needs nothing."
        ) from None
    first = next(frames)
    codec = "libvpx-vp9" if out.suffix.lower() == ".webm" else "libx264"
    size = (first.shape[1], first.shape[0])
    writer = imageio_ffmpeg.write_frames(
        str(out.absolute()), size, fps=rate, codec=codec, macro_block_size=2
    )
    writer.send(None)
    for frame in itertools.chain([first], frames):
        writer.send(frame.tobytes())
    writer.close()
