"""Synthetic images and videos."""

from fractions import Fraction

import av
import numpy as np
from PIL import Image, ImageDraw


def make_disc_image(centre, size=(320, 240), radius=14):
    """Return a red disc on grey, which every model should find salient."""
    image = Image.new("RGB", size, (120, 120, 120))
    ImageDraw.Draw(image).circle(centre, radius, (255, 20, 20))
    return image


def save_disc(path, centre=(80, 70), **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    make_disc_image(centre).save(path, **options)
    return path


def write_video(
    path, times=range(0, 1000, 100), size=(321, 240), codec="mpeg4", audio_codec="aac", rotation=0
):
    """Write frames of a disc at (80, 70) at `times` (milliseconds), and a one-second tone."""
    with av.open(str(path), "w") as file:
        video = file.add_stream(codec, 10)
        video.codec_context.width, video.codec_context.height = size
        video.codec_context.time_base = Fraction(1, 1000)
        video.set_display_rotation(rotation)
        if audio_codec:
            audio = file.add_stream(audio_codec, 48000, layout="mono")
            tone = av.AudioFrame.from_ndarray(
                np.sin(np.arange(48000, dtype=np.float32) / 9)[None] / 2, "flt", "mono"
            )
            tone.sample_rate, tone.pts = 48000, 0
            file.mux([*audio.encode(tone), *audio.encode()])
        for time in times:
            frame = av.VideoFrame.from_image(make_disc_image((80, 70), size))
            frame.pts, frame.time_base = time, Fraction(1, 1000)
            file.mux(video.encode(frame))
        file.mux(video.encode())
    return path
