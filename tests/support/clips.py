"""Synthetic video clips, and helpers that inspect the videos written from them."""

from fractions import Fraction
from functools import cache

import av
import cv2
import numpy as np

from saliency_app.outputs.video import make_video_files
from saliency_core import Model, Prediction
from saliency_core.base.images import read_image, resize_array
from saliency_core.motion import FramePrediction
from saliency_core.render import Style
from tests.support.media import make_disc_image
from tests.support.paths import ROOT

FRAME_IMAGE = (
    make_disc_image((16, 14), (64, 48), radius=12)
    .convert("L")
    .point(lambda level: 255 * (level < 110))
)
FRAME_IMAGE = FRAME_IMAGE.convert("RGB")
UNIFORM_MODEL = Model("uniform", lambda pixels: np.ones((4, 4)))
WIDTH, HEIGHT = 320, 180


def write_overlay(source, **options):
    """Write a fully transparent overlay; return the predicted frames and the output path."""
    predicted_frames, target = [], source.with_name("overlay.mp4")

    def record_frame(frame_prediction):
        predicted_frames.append(frame_prediction.prediction.image.copy())

    make_video_files(
        source,
        UNIFORM_MODEL,
        {"overlay": target},
        style=Style(opacity=0),
        on_frame=record_frame,
        **options,
    )
    return predicted_frames, target


def add_video_stream(file, codec="libx264"):
    return file.add_stream(codec, 10, width=FRAME_IMAGE.width, height=FRAME_IMAGE.height)


def write_frames(file, video, tenths):
    for tenth in tenths:
        frame = av.VideoFrame.from_image(FRAME_IMAGE)
        frame.pts, frame.time_base = tenth, Fraction(1, 10)
        file.mux(video.encode(frame))
    file.mux(video.encode())


def write_clip(path, codec="aac", rate=48000, layout="mono", start=1, sound_starts=(0,)):
    """Write 1 s of video from `start`, and 1 s of 440 Hz at each offset in `sound_starts`."""
    start = 0 if path.suffix == ".avi" else start  # AVI has no timestamps.
    with av.open(str(path), "w") as file:
        video, audio = add_video_stream(file), file.add_stream(codec, rate, layout=layout)
        wave = np.sin(np.arange(rate, dtype=np.float32) * (2 * np.pi * 440 / rate)) / 4
        for offset in sound_starts:
            tone = av.AudioFrame.from_ndarray(wave.repeat(audio.cctx.channels)[None], "flt", layout)
            tone.rate, tone.time_base = rate, Fraction(1, rate)
            tone.pts = round((start + offset) * rate)
            file.mux(audio.encode(tone))
        file.mux(audio.encode())
        write_frames(file, video, range(10 * start, 10 * start + 10))
    return path


@cache
def load_photo(name, size=(WIDTH, HEIGHT)):
    return resize_array(read_image(ROOT / f"saliency_app/web/examples/{name}.jpg"), size)


@cache
def make_background(seed):
    """Return a grey noise texture that is wide enough to pan across."""
    noise = np.random.default_rng(seed).normal(size=(HEIGHT, 4 * WIDTH))
    texture = sum(cv2.GaussianBlur(noise, (0, 0), blur) * blur * 28 for blur in (1.5, 5))
    return np.dstack([(120 + texture).clip(0, 255).astype(np.uint8)] * 3)


def draw_scene(*balls, pan=0, seed=0):
    """Draw chequered red balls at the (x, y) in `balls`, on a background shifted `pan` pixels."""
    frame = make_background(seed)[:, round(pan) : round(pan) + WIDTH].copy()
    y, x = np.indices((HEIGHT, WIDTH))
    for ball_x, ball_y in np.rint(balls).reshape(-1, 2):
        inside = np.hypot(x - ball_x, y - ball_y) < 14
        dark = ((x - ball_x) // 6 + (y - ball_y) // 6) % 2 == 0
        frame[inside], frame[inside & dark] = (255, 60, 40), (110, 0, 0)
    return frame


def get_ball_and_seed(seconds):
    """Return the ball's position and the background's seed. The shot changes at 1 s."""
    is_second = seconds >= 1
    return (250 if is_second else 60, 50 + 80 * (seconds % 1)), int(is_second)


def write_two_shots(path, rate=10):
    """Write a 2 s clip with one cut and a 440 Hz tone."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as file:
        video = file.add_stream(
            "libx264", rate, {"preset": "ultrafast"}, width=WIDTH, height=HEIGHT
        )
        audio = file.add_stream("aac", 48000, layout="mono")
        wave = np.sin(np.arange(96000, dtype=np.float32) * (2 * np.pi * 440 / 48000)) / 4
        tone = av.AudioFrame.from_ndarray(wave[None], "flt", "mono")
        tone.rate, tone.pts = 48000, 0
        file.mux([*audio.encode(tone), *audio.encode()])
        for index in range(2 * rate):
            ball, seed = get_ball_and_seed(index / rate)
            file.mux(video.encode(av.VideoFrame.from_ndarray(draw_scene(ball, seed=seed), "rgb24")))
        file.mux(video.encode())
    return path


def write_video_study(
    directory, names=("first", "second"), to_ms=lambda seconds: round(1000 * seconds)
):
    """Write a study in which four subjects track the ball in each clip."""
    random, rows = np.random.default_rng(0), ["video,subject,x,y,start_ms,duration_ms"]
    for name in names:
        write_two_shots(directory / f"videos/{name}.mp4")
        for subject in range(4):
            for seconds in np.arange(10) / 5:
                x, y = get_ball_and_seed(seconds)[0] + random.normal(0, 3, 2)
                rows.append(f"{name},{subject},{x:.0f},{y:.0f},{to_ms(seconds)},{to_ms(0.2)}")
    (directory / "fixations.csv").write_text("\n".join(rows))
    (directory / "dataset.json").write_text('{"sigma": 8}')
    return directory


def read_audio(path):
    with av.open(str(path)) as file:
        return np.concatenate([frame.to_ndarray()[0] for frame in file.decode(audio=0)])


def measure_pitch(tone):
    return np.abs(np.fft.rfft(tone)).argmax() * 48000 / len(tone)


def make_peaked_prediction(x, seconds, is_cut=False, is_portrait=False):
    """Return a frame prediction that peaks at fraction `x` of the frame's longer side."""
    grid = np.exp(-(((np.arange(200) + 0.5 - 200 * x) / 3) ** 2))[None]
    return FramePrediction(
        Prediction(np.zeros((1, 1, 3)), grid.T if is_portrait else grid), seconds, is_cut
    )
