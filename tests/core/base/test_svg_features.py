"""An SVG is rendered as Chromium renders it, or refused with the name of the feature."""

import base64
import io

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms

from saliency_core import SaliencyError
from saliency_core.base.images import read_image
from saliency_core.base.renderer import UnsupportedFeatureError
from saliency_core.base.renderer.svg import render_svg

XHTML = 'xmlns="http://www.w3.org/1999/xhtml"'
HTML_TEXT = f'<foreignObject width="80" height="40"><p {XHTML}>BUY NOW</p></foreignObject>'


def build_svg(body):
    return f'<svg xmlns="http://www.w3.org/2000/svg" width="80" height="40">{body}</svg>'.encode()


def build_rect(attributes="", css=""):
    return f'<style>{css}</style><rect width="40" height="30" {attributes}/>'


def build_data_url(media_type, content):
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def build_image(image_format, media_type, mode="RGB", **options):
    image = Image.new("RGB", (40, 40), (200, 40, 40))
    image.paste((40, 160, 40), (0, 0, 16, 32))
    content = io.BytesIO()
    image.convert(mode).save(content, image_format, **options)
    return (
        f'<image width="40" height="40" href="{build_data_url(media_type, content.getvalue())}"/>'
    )


def build_nested_svg(body):
    url = build_data_url("image/svg+xml", build_svg(body))
    return f'<image width="80" height="40" href="{url}"/>'


def build_rotation_exif():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    return exif


def build_swapped_profile():
    """Return an sRGB profile whose red and green primaries are exchanged."""
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    return profile.replace(b"rXYZ", b"tXYZ").replace(b"gXYZ", b"rXYZ").replace(b"tXYZ", b"gXYZ")


COLOURS = [
    "rgb(200 30 30 / 50%)",
    "hsl(120deg 60% 40%)",
    "hwb(200 10% 20%)",
    "lab(50 40 -30)",
    "oklch(0.6 0.15 30)",
    "oklch(60% 0 none)",
    "color(display-p3 0.2 0.7 0.3)",
    "light-dark(teal, var(--dark, black))",
    "RebeccaPurple",
    "var(--undefined, var(--other, #06c))",
]
SUPPORTED = {
    **{colour: build_rect(f'fill="{colour}"') for colour in COLOURS},
    "variables": build_rect(css=":root{--a:0 99 0;--b:rgb(var(--a))}rect{fill:var(--b)}"),
    "variable cycle": build_rect(css="svg{fill:red;--a:var(--b);--b:var(--a)}rect{fill:var(--a)}"),
    "undefined variable": build_rect('fill="blue"', "svg{fill:red}rect{fill:var(--a)}"),
    "invalid colour": build_rect('fill="red" style="fill:undefined" stroke="" opacity=""'),
    "currentcolor": build_rect('color="red" fill="currentcolor"'),
    "selectors": build_rect(css="rect:not(.a):nth-child(2){fill:red}rect:hover{fill:blue}"),
    "important": build_rect('style="fill:blue"', "rect{fill:red!important}"),
    "media": build_rect(
        css="@media screen{rect{fill:red}}@media (prefers-color-scheme: dark){rect{fill:blue}}"
    ),
    "vendor property": build_rect("style=\"-inkscape-font:'A, B';fill:red\""),
    "geometry": '<circle style="cx:20px;cy:20px;r:15px;fill:red"/>',
    "transform": build_rect('style="transform:translateX(40px) rotate(0.25turn)"'),
    "drop shadow": build_rect('style="filter:drop-shadow(15px 5px 0 rgb(255 0 0 / .5))"'),
    "background": build_rect(css="svg{background:#fc0}"),
    "use": '<defs><rect id="a" width="40" height="30" fill="var(--a)"/></defs>'
    '<style>svg{--a:red}</style><use href="#a"/>',
    "avif": build_image("AVIF", "image/avif", quality=100, subsampling="4:4:4"),
    "bmp": build_image("BMP", "image/bmp"),
    "mislabelled": build_image("JPEG", "image/png", subsampling=0),
    "untyped": build_image("PNG", "application/octet-stream"),
    "exif": build_image("JPEG", "image/jpeg", exif=build_rotation_exif(), subsampling=0),
    "icc": build_image("PNG", "image/png", icc_profile=build_swapped_profile()),
    "nested": build_nested_svg(build_rect('fill="var(--a, red)" x="40"') + build_image("BMP", "")),
    "illustrator": '<switch><foreignObject requiredExtensions="http://ns.adobe.com/ai">'
    '<data xmlns="urn:ai"/></foreignObject><rect width="40" height="30"/></switch>',
    "figma angular gradient": '<g transform="matrix(0.02 0 0 0.015 40 20)">'
    f'<foreignObject x="-1100" y="-1100" width="2200" height="2200"><div {XHTML} style="'
    "background:conic-gradient(from 90deg,rgba(255, 0, 0, 1) 0deg,rgba(0, 0, 255, 0.5) 120deg,"
    'rgba(0, 200, 0, 1) 360deg);height:100%;width:100%;opacity:0.9"/></foreignObject></g>',
    "ignored values": build_rect(
        'mask="url(#3a)" text-anchor="left" style="font:bold 9px/1.5 serif;letter-spacing:normal"'
    ),
}
UNSUPPORTED = {
    "HTML in <foreignObject>": HTML_TEXT,
    "foreignObject": build_nested_svg(f"<switch>{HTML_TEXT}<text>BUY</text></switch>"),
    "color-mix": build_rect('fill="color-mix(in srgb, red, blue)"'),
    "from red": build_rect('fill="rgb(from red r g b)"'),
    "calc": build_rect('style="width:calc(50% + 1px)"'),
    "2rem": '<text y="30" font-size="2rem">Sale</text>',
    "circle": build_rect('style="clip-path:circle(40%)"'),
    "rotate3d": build_rect('style="transform:rotate3d(0,0,1,9deg)"'),
    "text-transform": '<text style="text-transform:uppercase">Sale</text>',
    "transform-box": build_rect('transform="rotate(9)" style="transform-box:fill-box"'),
    "vector-effect": '<g transform="scale(9)"><path d="M0 0H9" stroke="red"'
    ' vector-effect="non-scaling-stroke"/></g>',
    "@layer": build_rect(css="@layer a{rect{fill:red}}"),
    "min-width": build_rect(css="@media (min-width: 9px){rect{fill:red}}"),
    "nested CSS rule": build_rect(css="svg{rect{fill:red}}"),
    "animation": build_rect('opacity="0"', "rect{animation:fade-in 1s forwards}"),
    "<set>": '<rect width="9" height="9"><set attributeName="fill" to="red"/></rect>',
    "embedded font": '<style>@font-face{font-family:"My Icons";src:url(data:font/woff2,x)}</style>'
    '<text font-family="My Icons, serif">a</text>',
    "--a set through <use>": '<symbol id="a"><rect fill="var(--a)"/></symbol>'
    '<use href="#a" style="--a:red"/>',
    "image/tiff": build_image("TIFF", "image/tiff"),
}


@pytest.fixture(scope="module")
def chromium_renderings(browser):
    """One screenshot of all the supported cases, split by case."""
    page = browser.new_page(viewport={"width": 80, "height": 40 * len(SUPPORTED)})
    urls = (build_data_url("image/svg+xml", build_svg(body)) for body in SUPPORTED.values())
    images = "".join(f'<img style="display:block" src="{url}">' for url in urls)
    page.set_content(f'<body style="margin:0">{images}')
    return dict(
        zip(SUPPORTED, np.split(read_image(page.screenshot()), len(SUPPORTED)), strict=True)
    )


@pytest.mark.parametrize("name", SUPPORTED)
def test_svg_matches_chromium(chromium_renderings, name):
    expected = chromium_renderings[name].astype(int)
    actual = read_image(render_svg(build_svg(SUPPORTED[name])))
    assert expected.min() < 200
    # Antialiasing differs at the edges.
    assert (np.abs(actual - expected).max(axis=2) > 12).mean() < 0.05


@pytest.mark.parametrize("feature", UNSUPPORTED)
def test_unsupported_feature_is_named(feature):
    with pytest.raises(UnsupportedFeatureError, match=feature):
        render_svg(build_svg(UNSUPPORTED[feature]))


def test_read_image_reports_unsupported_feature():
    with pytest.raises(
        SaliencyError, match=r"Unsupported feature: HTML in <foreignObject>\. Export"
    ):
        read_image(build_svg(HTML_TEXT))


def test_figma_display_p3_colour_uses_the_srgb_fallback():
    style = "fill:#EE0000;fill:color(display-p3 0.9333 0.0000 0.0000);fill-opacity:1;"
    pixels = read_image(build_svg(build_rect(f'fill="#EE0000" style="{style}"')))
    assert pixels[9, 9].tolist() == [238, 0, 0]


def test_figma_background_blur_is_applied_inside_its_clip_path():
    """Chromium is no reference here: it skips this effect in an `<img>`."""
    body = f"""<g clip-path="url(#frame)"><path d="M0 0H80V40H0Z" fill="white"/>
      <path d="M28 0V40M40 0V40M52 0V40" stroke="black" stroke-width="6"/>
      <g id="card"><foreignObject x="10" y="2" width="60" height="36"><div {XHTML}
        style="backdrop-filter:blur(4px);clip-path:url(#card-clip);height:100%;width:100%"/>
      </foreignObject><path d="M38 12H42V14H38Z" fill="red"/></g></g>
      <defs><clipPath id="frame"><path d="M0 0H80V40H0Z"/></clipPath>
      <clipPath id="card-clip" transform="translate(-10 -2)"><path d="M18 10H62V30H18Z"/>
      </clipPath></defs>"""
    pixels = read_image(render_svg(build_svg(body)))
    assert pixels[[9, 30], 34:46:6, 0].tolist() == [[255, 0]] * 2
    assert pixels[20, 34:46, 0].tolist() == pytest.approx([128] * 12, abs=20)
    assert pixels[12, 40].tolist() == [255, 0, 0]
