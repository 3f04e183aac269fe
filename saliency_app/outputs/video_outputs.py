"""The output formats for a video. Separate from `video`, whose import needs the video extra."""

# Output name -> key of render.VIEWS.
VIDEO_VIEWS = {
    "map": "grey",
    "overlay": "heatmap",
    "spotlight": "spotlight",
    "contours": "contours",
}
VIDEO_OUTPUTS = {
    **{name: f".{name}.mp4" for name in VIDEO_VIEWS},
    "density": ".npy",
    "crop": ".crop.mp4",
    "regions": ".regions.csv",
    "report": ".report.html",
}
