"""Data files that are inside the package in a wheel, and at the root of a checkout."""

from pathlib import Path


def get_resource_path(name: str) -> Path:
    package = Path(__file__).parents[1]
    wheel_directory = package / "bundled"
    return (wheel_directory if wheel_directory.is_dir() else package.parent) / name
