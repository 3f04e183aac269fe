"""The entry point for Hugging Face Spaces, which the front matter of README.md names."""

import os

from saliency_app.web import serve

if __name__ == "__main__":
    serve(host=os.environ.get("GRADIO_SERVER_NAME"))
