"""The output files of `saliency gaze`."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np

from saliency_app.outputs.annotation import annotate_image
from saliency_app.outputs.observed import ObservedGaze
from saliency_core import Model, SaliencyError, render
from saliency_core.base.files import check_writable, compute_digest, csv_text, sanitise_file_name
from saliency_core.base.images import encode_image
from saliency_core.base.manifest import OutputManifest, compute_origin
from saliency_core.base.names import make_unique
from saliency_core.base.parallel import parallel_map
from saliency_core.base.progress import ProgressCallback, ignore_progress
from saliency_core.base.settings import read_settings_file
from saliency_core.data import Dataset, Sample
from saliency_core.data.hashes import hash_ground_truth, hash_stimuli
from saliency_core.postprocessing.geometry import Region
from saliency_core.regions import RegionIndex, region_shares
from saliency_core.types import Array

RECORD_FILE, SHARES_FILE, DIFFERENCES_FILE = "gaze.json", "regions.csv", "differences.csv"
_FORMAT_VERSION = 1
_GAP_WIDTH = 12  # Pixels between the recorded and the predicted heatmap.


@dataclass(frozen=True)
class GazeWriter:
    """Writes a study's gaze drawings, its region shares and a record of their source."""

    output_directory: Path
    views: Collection[str]
    style: render.Style
    regions: Sequence[Region]
    model: Model | None
    overwrite: bool = False

    @cached_property
    def _region_index(self) -> RegionIndex:
        return RegionIndex(self.regions)

    def write(
        self,
        study: Dataset,
        notes: Sequence[str],
        progress: ProgressCallback,
        samples: Sequence[Sample] | None = None,
        differences: Sequence[Mapping[str, object]] = (),
    ) -> list[dict[str, object]]:
        """Draw `samples`, by default all of `study`, and return the rows of the regions' table.

        `differences` holds the rows from `compare_conditions`, which are written beside them.
        """
        samples = study.samples if samples is None else samples
        manifest, record = OutputManifest(self.overwrite), self.output_directory / RECORD_FILE
        # Filters are part of the input: their drawings must not mix with the unfiltered ones.
        origin = compute_origin(study.path or study.name, json.dumps(study.options, sort_keys=True))
        recorded = [sample for sample in study if sample.has_ground_truth]
        identity = {
            "format": _FORMAT_VERSION,
            "dataset": study.name,
            "study_options": study.options,
            "study_hash": compute_digest([hash_ground_truth(recorded), hash_stimuli(recorded)]),
        }
        outdated = self._find_outdated(identity, origin, manifest)
        paths = [self._list_paths(sample) for sample in samples]
        # A scanpath directory holds the subjects of one study, so any other file there conflicts.
        for sample, sample_paths in zip(samples, paths, strict=True):
            if "scanpaths" in self.views:
                directory = self.output_directory / f"{sample.name}.scanpaths"
                outdated |= set(directory.glob("*.jpg")) - set(sample_paths)
        manifest.check_replaceable(*sorted(outdated), origin=origin)
        manifest.check_unedited(
            record, self.output_directory / SHARES_FILE, *chain(*paths), origin=origin
        )
        # Files that the manifest does not list for this study must be identical to the new ones.
        shares = [self.output_directory / SHARES_FILE] if self.regions else []
        unverified = [
            sample
            for sample, sample_paths in zip(samples, paths, strict=True)
            if not all(manifest.is_replaceable(path, origin) for path in (*sample_paths, *shares))
        ]
        self._write_samples(unverified, OutputManifest(dry_run=True), origin, ignore_progress)

        tables = (
            {self.output_directory / DIFFERENCES_FILE: csv_text(differences)} if differences else {}
        )
        OutputManifest(self.overwrite, dry_run=True).write(tables, origin)

        check_writable(self.output_directory)
        metadata = {"model": self.model.name if self.model else None, "notes": list(notes)}
        content = json.dumps(identity | metadata, indent=1) + "\n"
        # Written first, so that the directory never holds drawings without their record.
        OutputManifest(overwrite=True).write({record: content}, origin, outdated)
        manifest.write(tables, origin)
        return self._write_samples(samples, manifest, origin, progress)

    def _find_outdated(
        self, identity: dict[str, object], origin: str, manifest: OutputManifest
    ) -> set[Path]:
        """Return the results of other gaze data in the directory; raise if they are protected."""
        record = self.output_directory / RECORD_FILE
        try:
            # The earliest records have no study_hash.
            stored = {"study_hash": identity["study_hash"]} | read_settings_file(record)
        except SaliencyError, TypeError:
            manifest.check_replaceable(record, origin=origin)
            return set()
        if identity.items() <= stored.items():
            return set()
        if not manifest.is_replaceable(record, origin):
            raise SaliencyError(
                f"{self.output_directory} holds gaze of another study, or with other options or "
                "filters. Add --overwrite to replace it, or choose another directory."
            )
        origins = manifest.get_origins(record)
        tables = (self.output_directory / name for name in (SHARES_FILE, DIFFERENCES_FILE))
        candidates = [*self.output_directory.rglob("*.jpg"), *tables]
        return {path for path in candidates if origins & manifest.get_origins(path)}

    def _list_paths(self, sample: Sample) -> list[Path]:
        names = [view for view in ("heatmap", "points") if view in self.views]
        names += ["regions"] * bool(self.regions) + ["observed-predicted"] * bool(self.model)
        return [self._get_path(sample, name) for name in names + self._name_scanpaths(sample)]

    def _get_path(self, sample: Sample, name: str) -> Path:
        return self.output_directory / f"{sample.name}.{name}.jpg"

    def _name_scanpaths(self, sample: Sample) -> list[str]:
        """Name each viewing after its subject, numbered where names repeat."""
        if "scanpaths" not in self.views or not sample.fixations:
            return []
        names, taken = [], set[str]()
        for scanpath in sample.fixations.split_scanpaths():
            name = sanitise_file_name(
                "" if scanpath.subjects is None else str(scanpath.subjects[0])
            )
            name = make_unique(name, lambda candidate: candidate.casefold() in taken)
            taken.add(name.casefold())
            names.append(f"scanpaths/{name}")
        return names

    def _write_samples(
        self,
        samples: Sequence[Sample],
        manifest: OutputManifest,
        origin: str,
        progress: ProgressCallback,
    ) -> list[dict[str, object]]:
        rows = []
        for files, shares in progress(
            parallel_map(self._encode_sample, samples), "Drawing", len(samples)
        ):
            manifest.write(files, origin)
            rows += shares
        if rows:
            manifest.write({self.output_directory / SHARES_FILE: csv_text(rows)}, origin)
        return rows

    def _encode_sample(self, sample: Sample) -> tuple[dict[Path, bytes], list[dict[str, object]]]:
        """Return one sample's encoded files and its rows of the regions' table."""
        observed = ObservedGaze(sample)
        regions = observed.select_regions(self._region_index)
        rows = [{"image": sample.name} | row for row in observed.measure_regions(regions)]
        heatmap = render.heatmap(observed.attention, self.style)
        images = self._draw_views(observed, heatmap, regions)
        files = {name: encode_image(pixels, ".jpg") for name, pixels in images}
        if self.model:
            prediction = self.model.predict(observed.attention.image)
            for row, share in zip(rows, region_shares(prediction, regions), strict=True):
                row["predicted"] = share.attention
            gap = np.full((len(heatmap), _GAP_WIDTH, 3), 255, np.uint8)
            side_by_side = np.hstack([heatmap, gap, render.heatmap(prediction, self.style)])
            files["observed-predicted"] = encode_image(side_by_side, ".jpg")
        return {self._get_path(sample, name): content for name, content in files.items()}, rows

    def _draw_views(
        self, observed: ObservedGaze, heatmap: Array, regions: Sequence[Region]
    ) -> Iterator[tuple[str, Array]]:
        if "heatmap" in self.views:
            yield "heatmap", heatmap
        if "points" in self.views and observed.sample.fixations:
            yield "points", observed.draw_points()
        if regions:
            yield "regions", annotate_image(heatmap, observed.attention, regions)
        if names := self._name_scanpaths(observed.sample):
            yield from zip(names, (pixels for _, pixels in observed.draw_scanpaths()), strict=True)
