import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from saliency_core import Prediction, SaliencyError
from saliency_core.base.files import csv_text
from saliency_core.postprocessing.geometry import Region
from saliency_core.regions import (
    judge_difference,
    make_region_names_unique,
    parse_regions,
    read_regions,
    region_shares,
    regions_json,
    select_image_regions,
)

GREY = np.full((600, 800, 3), 128, np.uint8)
GAUSSIAN = np.outer(
    norm.pdf(np.arange(300) + 0.5, 150, 20), norm.pdf(np.arange(400) + 0.5, 200, 20)
)
ONE_PEAK = Prediction(GREY, GAUSSIAN + 1e-12)
UNIFORM = Prediction(GREY, np.ones((3, 4)))


def test_a_regions_share_is_the_integral_of_the_density():
    (share,) = region_shares(ONE_PEAK, [Region("one sigma", 360, 260, 80, 80)])
    assert share.attention == pytest.approx((norm.cdf(1) - norm.cdf(-1)) ** 2, abs=1e-3)
    assert share.area == pytest.approx(6400 / 480_000)
    assert (share.low, share.high, share.first_screen) == (None, None, None)


@given(st.floats(1, 799), st.floats(1, 599))
def test_shares_of_a_partition_sum_to_one(x, y):
    tiles = [Region("", -50, 0, x + 50, 600), Region("", x, 0, 999, y), Region("", x, y, 999, 999)]
    assert sum(share.attention for share in region_shares(ONE_PEAK, tiles)) == pytest.approx(
        1, abs=1e-5
    )
    assert [share.lift for share in region_shares(UNIFORM, tiles)] == pytest.approx(
        [1] * 3, abs=1e-4
    )


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ((0.12, 0.1), None),
        ((0.13, 0.1), "probably"),
        ((0.21, 0.1), "clearly"),
        ((0.1, 0.21), None),
        ((0.009, 0.001), None),
        ((0.016, 0.001), "probably"),
        ((0.009, 0.001, 5), "clearly"),
        ((0, 0), None),
    ],
)
def test_a_verdict_needs_both_a_ratio_and_a_difference(arguments, expected):
    assert judge_difference(*arguments) == expected


def test_csv_and_json_region_files_are_read_and_validated(tmp_path):
    (tmp_path / "a.csv").write_text("Name;X;Y;Width;Height\n007;1,5;2;30;40\n")
    (tmp_path / "a.json").write_text(
        '[{"name": "007", "x": 1.5, "y": 2, "width": 30, "height": 40}]'
    )
    expected = [Region("007", 1.5, 2, 30, 40)]
    assert read_regions(tmp_path / "a.csv") == read_regions(tmp_path / "a.json") == expected
    for row, message in (
        ("a,1,2,,4", "needs an x"),
        ("a,0.1,0.2,0.3,0.4", "fractions"),
        ("a,1,2,3,4,soon", "not a time"),
        ("a,1,2,3,4,5,4", "start < end"),
    ):
        (tmp_path / "a.csv").write_text(f"name,x,y,width,height,start,end\n{row}")
        with pytest.raises(SaliencyError, match=message):
            read_regions(tmp_path / "a.csv")
    with pytest.raises(SaliencyError, match="outside the 800 x 600 image"):
        region_shares(ONE_PEAK, [Region("far", 800, 0, 9, 9)])


def test_table_accepts_picture_start_and_end_columns(tmp_path):
    rows = "Picture,name,x,y,width,height,start,end\nb.png,a,1,2,3,4,,1:05.5\n,b,1,2,3,4,2,\n"
    (tmp_path / "a.csv").write_text(rows)
    assert read_regions(tmp_path / "a.csv") == [
        Region("a", 1, 2, 3, 4, "b.png", end=65.5),
        Region("b", 1, 2, 3, 4, start=2),
    ]


@pytest.mark.parametrize(
    ("raw_name", "expected"), [(None, "Region"), (0, "0"), (" a\r\nb\x1b", "a b")]
)
def test_names_are_sanitised(raw_name, expected):
    (region,) = parse_regions([{"name": raw_name, "x": 0, "y": 0, "width": 9, "height": 9}])
    assert region.name == expected


def test_saved_regions_are_read_back(tmp_path):
    path = tmp_path / "a.json"
    regions = [
        Region('写真 "1"', 0, np.int64(2), 30.25, 40),
        Region("b", 1, 2, 3, 4, "b.png", 1, 2),
    ]
    path.write_text(regions_json(regions), "utf-8")
    assert read_regions(path) == regions
    assert json.loads(path.read_bytes()) == {
        "format": 1,
        "regions": [
            {"name": '写真 "1"', "x": 0, "y": 2, "width": 30.25, "height": 40},
            {"name": "b", **regions[1].box, "picture": "b.png", "start": 1, "end": 2},
        ],
    }
    path.write_text('{"format": 2, "boxes": []}')
    with pytest.raises(SaliencyError, match="newer release"):
        read_regions(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["€", "ÄÖÜ", "café “new”"])
def test_region_names_survive_every_encoding(tmp_path, name, encoding):
    (tmp_path / "a.csv").write_text(f"name,x,y,width,height\n{name},1,2,30,40\n", encoding)
    assert read_regions(tmp_path / "a.csv") == [Region(name, 1, 2, 30, 40)]


def test_spreadsheet_totals_row_is_skipped(tmp_path):
    def read_names(last_row):
        boxes = "name,x,y,width,height\na,1,2,30,40\nb,10,20,5.5,6\n"
        (tmp_path / "a.csv").write_text(boxes + last_row)
        return [region.name for region in read_regions(tmp_path / "a.csv")]

    for totals in ("Total,11,22,35.5,46", "Grand total:,,,35.5,46", "SUM,,,,"):
        assert read_names(totals) == ["a", "b"]
    assert read_names("Total,200,300,80,20") == ["a", "b", "Total"]
    with pytest.raises(SaliencyError, match="line 4: 'Gesamt' is the sum of the rows above"):
        read_names("Gesamt,11,22,35.5,46")


@pytest.mark.parametrize(
    ("reference", "path", "is_match"),
    [
        ("B.PNG", "work/new/b.png", True),
        ("b", "b.png", True),
        ("new\\b.png", "work/new/b.png", True),
        ("./b.png", "b.png", True),
        ("deck.pdf", "deck.pdf, page 2", True),
        ("deck.pdf, page 2", "in/deck.pdf, page 2", True),
        ("deck.pdf, page 2", "deck.pdf, page 21", False),
        ("deck-page-2", "deck.pdf, page 2", True),
        ("deck-page-2.pdf", "deck.pdf, page 3", False),
        ("Café 9.41 AM.png", "Cafe\u0301 9.41\u202fAM.png", True),  # As macOS names it.
        ("$5 off!.png", "5 off.png", True),  # As it is named once uploaded.
        ("old/b.png", "new/b.png", False),
        ("b.png", "ab.png", False),
        ("b.png", "b.jpg", False),
    ],
)
def test_image_specific_region_overrides_shared_region(reference, path, is_match):
    shared, specific = Region("Buy now", 1, 1, 5, 5), Region(" buy_NOW", 2, 2, 5, 5, reference)
    assert select_image_regions([shared, specific], path) == [specific if is_match else shared]


@given(st.lists(st.sampled_from(["a", "A ", "a 2", "a2", "a 3", "b", ""]), max_size=8))
def test_duplicate_names_are_made_unique(names):
    regions = make_region_names_unique(Region(name, 0, 0, 1, 1) for name in names)
    assert len({region.key for region in regions}) == len(names)
    assert make_region_names_unique(regions) == regions


@pytest.mark.parametrize("name", ["-20% badge", "=A1", "+1", "@home", "'-quoted", "'90s"])
def test_region_and_image_names_survive_csv_round_trip(tmp_path, name):
    region = Region(name, 1, 2, 30, 40, f"{name}.png")
    path = tmp_path / "regions.csv"
    path.write_text(csv_text([{"name": name, **region.box, "picture": region.picture}]))
    assert read_regions(path) == [region]
