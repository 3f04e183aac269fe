"""Resource limits of the web app. The About tab lists them."""

from typing import Any

from saliency_core.base.images import MAX_PIXELS
from saliency_core.base.parallel import WORKER_COUNT
from saliency_core.base.video import VideoLimits

MAX_FILE_MEGABYTES = 100
MAX_REQUEST_MEGABYTES = 2  # Excluding files.
MAX_BATCH_FILES = 100
VIDEO = VideoLimits(max_seconds=120, max_frames=7200, max_pixels=3840 * 2160)
MAX_WEBCAM_PIXELS = 1920 * 1080
MAX_WEBCAM_SECONDS = 30  # A stream then rejoins the queue, so that other clients are served.
MAX_WEBCAM_STREAMS = 2 * WORKER_COUNT
LARGE_IMAGE_PIXELS = 25_000_000  # Larger images are processed one at a time.
MAX_LARGE_REQUESTS = 16
PIXEL_BUDGET = MAX_PIXELS + LARGE_IMAGE_PIXELS
MAX_QUEUE_LENGTH = 64
QUEUE_POLL_SECONDS = 0.5
PROGRESS_DELAY_SECONDS = 1.5  # A progress bar for a shorter wait would only flicker.
MAX_SESSIONS = 300
RETENTION_SECONDS = 30 * 60
CLEANUP_INTERVAL_SECONDS = 60
MAX_DISK_MEGABYTES = 10_000  # Above this, or half the available space, old files are deleted.
DISK_CHECK_SECONDS = 1
MAX_INCOMING_MEGABYTES = 2_000  # Total of all requests that are being received.
CACHE_MEGABYTES = 200  # Capacity of the prediction cache.
DISPLAY_SIDE = 1400
MAX_CROPS = 12

# Gradio event options. Waiting large images occupy separate slots: see memory.py.
IMAGE_EVENT_OPTIONS: dict[str, Any] = {
    "concurrency_id": "quick",
    "concurrency_limit": WORKER_COUNT + MAX_LARGE_REQUESTS,
}
ALL_MODELS_EVENT_OPTIONS: dict[str, Any] = {
    "concurrency_id": "models",
    "concurrency_limit": 1 + MAX_LARGE_REQUESTS,
}
# An explicit `api_name` stops these events from taking an API endpoint's name.
PRIVATE_EVENT_OPTIONS: dict[str, Any] = IMAGE_EVENT_OPTIONS | {
    "api_visibility": "private",
    "api_name": "page",
}
# For each JobQueue: the running job, the waiting ones, and one that is being validated.
JOB_THREADS = MAX_QUEUE_LENGTH + 2
# The sum of all concurrency limits, including the video and batch queues.
MAX_THREADS = (
    IMAGE_EVENT_OPTIONS["concurrency_limit"]
    + ALL_MODELS_EVENT_OPTIONS["concurrency_limit"]
    + MAX_WEBCAM_STREAMS
    + 2 * JOB_THREADS
)
