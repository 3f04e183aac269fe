"""File, image, video and concurrency utilities that do not depend on saliency."""
