"""Run the examples that the manual shows, and save their figures in this folder.

``python docs/images/remake.py`` runs them all. Arguments such as ``lesson_1_`` choose some by name.
"""

import runpy
import sys
from contextlib import chdir
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import matplotlib.pyplot as plt
from matplotlib.animation import Animation
from PIL import Image, ImageSequence

HERE = Path(__file__).resolve().parent


def remake(script: Path) -> None:
    with patch.object(plt, "show"), TemporaryDirectory() as folder, chdir(folder):
        names = runpy.run_path(str(script), run_name="__main__")
    for label in filter(None, plt.get_figlabels()):
        plt.figure(label).savefig(picture := BytesIO(), dpi=100)
        Image.open(picture).convert("RGB").save(HERE / f"{label}.png", optimize=True)
    for name, movie in names.items():
        if isinstance(movie, Animation):
            movie.save(HERE / f"{name}.gif", dpi=80)
            shrink(HERE / f"{name}.gif")
    plt.close("all")


def shrink(gif: Path) -> None:
    """Give all frames one palette, so that each stores only what has changed."""
    with Image.open(gif) as movie:
        duration = movie.info["duration"]
        frames = [frame.convert("RGB") for frame in ImageSequence.Iterator(movie)]
    palette = frames[-1].quantize(255)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    first.save(gif, save_all=True, append_images=rest, duration=duration, loop=0)


if __name__ == "__main__":
    plt.switch_backend("agg")
    for start in sys.argv[1:] or ["lesson_", "claims_"]:
        for script in sorted((HERE.parents[1] / "examples").glob(f"{start}*.py")):
            remake(script)
