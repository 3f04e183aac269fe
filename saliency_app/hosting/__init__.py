"""The files that `saliency publish` uploads: the Gradio Space and the static site."""
