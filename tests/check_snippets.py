"""`make check-snippets`: run the manual's commands and Python snippets as they are written.

Each page runs in order, in a new directory with the files that it names. This takes minutes, so it
is not part of the test suite. Arguments select pages by stem.
"""

import contextlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
from PIL import Image

from saliency_core.base.files import csv_text, write_file
from saliency_core.data import open_dataset
from saliency_core.data.simulated import write_simulated_study
from tests.support.media import write_video
from tests.support.paths import EXAMPLES, ROOT

# These serve until stopped, install, need a server or the Hub, or train on public data sets.
SKIPPED = re.compile(
    r"^(make|pip|hf|saliency (app|dashboard|ablate)) ?|http\.server|gradio_client|OWNER"
    r"|--data data|data/salicon"
)
COLUMNS = "Stimulus", "Who", "PositionX", "PositionY", "StartTime", "Duration"


def write_inputs():
    for name in ("photo.jpg", "folder/coffee.jpg"):
        write_file(Path(name), (EXAMPLES / "coffee.jpg").read_bytes())
    first, second = (Image.open(EXAMPLES / f"landing-page{suffix}.jpg") for suffix in ("", "-b"))
    first.save("deck.pdf", save_all=True, append_images=[second])
    for name, image in (("page.png", first), ("a.png", first), ("b.png", second)):
        image.save(name)
    write_file(Path("shop.html"), '<h1>Shop</h1><button id="buy">Buy</button>')
    write_file(Path("slots.csv"), "name,x,y,width,height\nslot,600,100,400,250\n")
    write_file(Path("regions.csv"), read_blocks(ROOT / "docs/regions.md", "csv")[0][1])
    write_video(Path("clip.mp4"), range(0, 2000, 100), (320, 240))
    write_simulated_study(Path("study"))
    for name in ("my_study", "data/toronto"):
        shutil.copytree("study", name)
    shutil.copytree("study/images", "pictures")
    write_file(Path("exports/fixations.csv"), Path("study/fixations.csv").read_bytes())
    rows = (
        dict(zip(COLUMNS, (sample.name, subject, x, y, 250 * index, 200), strict=True))
        for sample in open_dataset("study")
        for subject, path in enumerate(sample.fixations.split_scanpaths())
        for index, (x, y) in enumerate(path.xy.tolist())
    )
    write_file(Path("table.csv"), csv_text(rows))


def read_blocks(page, languages="sh|python"):
    return re.findall(rf"^```({languages})\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def run_page(page):
    write_inputs()
    if page.stem in ("importing", "researchers"):  # They create the study themselves.
        shutil.rmtree("study")
    if page.stem == "hosting":  # Its prose gives this command.
        subprocess.run("saliency export fast -o exported", shell=True, check=True)
    namespace = {"module": torch.nn.Conv2d(3, 1, 1)}
    for language, block in read_blocks(page):
        for code in [block] if language == "python" else block.replace("\\\n", "").splitlines():
            is_skipped = bool(SKIPPED.search(code))
            print(
                f"{page.name}: {'skipped' if is_skipped else 'running'} {code[:70]!r}", flush=True
            )
            if is_skipped:
                continue
            if language == "python":
                exec(code, namespace)
            else:
                subprocess.run(code, shell=True, check=True, stdout=subprocess.DEVNULL)


def main():
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
        if read_blocks(page) and page.stem in (sys.argv[1:] or [page.stem]):
            with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
                run_page(page)


if __name__ == "__main__":
    main()
