"""The web app with small limits, and a model whose predictions a test can count and block."""

import sys
import time
from dataclasses import replace
from itertools import count
from pathlib import Path

from saliency_core.base import parallel

LARGE_SIZE, SLOW_SIZE, SMALL_SIZE, STALLING_SIZE = (700, 600), (98, 64), (64, 64), (320, 201)


def serve_instrumented(directory):
    """Log each image's width to `predicted`. Large images block while the file `hold` exists."""
    parallel.WORKER_COUNT = 2
    from saliency_app.web import limits, serve
    from saliency_core import Model

    limits.MAX_FILE_MEGABYTES, limits.CLEANUP_INTERVAL_SECONDS = 4, 0.3
    limits.MAX_DISK_MEGABYTES, limits.DISK_CHECK_SECONDS = 30, 0.1
    limits.MAX_INCOMING_MEGABYTES = 12
    limits.LARGE_IMAGE_PIXELS, limits.PIXEL_BUDGET = 200_000, 700_000
    limits.MAX_WEBCAM_STREAMS = 1
    predict = Model.predict

    def add_delays(predict_raw):
        """Wrap `predict_raw`, so that two calls are slow and the third blocks on `hold`."""
        call_numbers = count(1)

        def predict_with_delay(view):
            grid, number = predict_raw(view), next(call_numbers)
            time.sleep(1 if number < 3 else 0)
            while number == 3 and (directory / "hold").exists():
                time.sleep(0.05)
            return grid

        return predict_with_delay

    def predict_instrumented(model, image, **options):
        if options.get("steady") and getattr(image, "shape", ())[1::-1] == STALLING_SIZE:
            model = replace(model, predict_raw=add_delays(model.predict_raw))
        prediction = predict(model, image, **options)
        size = prediction.size
        with (directory / "predicted").open("a") as log:
            print(size[0], file=log)
        time.sleep(0.2 if size == SLOW_SIZE else 0)
        while size == LARGE_SIZE and (directory / "hold").exists():
            time.sleep(0.05)
        return prediction

    Model.predict = predict_instrumented
    serve(["centre", str(directory / "missing-model")])


if __name__ == "__main__":
    serve_instrumented(Path(sys.argv[1]))
