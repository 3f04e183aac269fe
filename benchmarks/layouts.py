"""Generated designs whose main button, headline, price and main image are known."""

import colorsys
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

type Box = tuple[int, int, int, int]  # Left, top, right and bottom.
type Colour = tuple[int, ...]

LAYOUT_KINDS = (
    *("landing page", "cluttered page", "phone screen", "advert", "long page"),
    *("landing page", "cluttered page", "phone screen", "advert", "phone screen"),
)
_PHOTO_DIRECTORY = Path(__file__).parents[1] / "saliency_app/web/examples"
_PHOTOS = ("coffee.jpg", "rocket.jpg", "astronaut.jpg")
_FONTS = (
    ("Roboto-Regular", "Roboto-Bold"),
    ("Roboto-Light", "Roboto-Black"),
    ("DejaVuSans", "DejaVuSans-Bold"),
    ("DejaVuSerif", "DejaVuSerif-Bold"),
    ("STIXGeneral", "STIXGeneralBol"),
)
# All buttons and tiles share these labels, so the wording does not identify the main button.
_LABELS = (
    "Start free trial", "Buy", "Add to basket", "Book now", "Get the app", "SIGN UP", "Learn more",
    "Jetzt kaufen", "Réserver", "Comprar", "See plans", "Gift cards", "Join us", "Download",
)  # fmt: skip
_HEADLINES = (
    "Fresh coffee,\nevery week", "Launch faster", "Travel light\nthis summer", "Made to last",
    "Mehr Zeit\nfür dich", "Sleep better\ntonight", "Your next job", "Plans for\nsmall teams",
)  # fmt: skip
_COPY = (
    "Delivered to your door by Friday.\nPause or cancel at any time.",
    "Everything you need in one place.",
    "Trusted by teams in 40 countries,\nwith help from real people\nwhenever you want it.",
)
_PRICES = ("$14.90", "£249", "19,99 €", "From $9/month", "€1,299", "CHF 45.00")
_WHITE, _BLACK, _GREY = (255, 255, 255), (20, 20, 28), (128, 128, 136)


@dataclass
class Layout:
    """A design, with the boxes of its "Button", "Headline", "Price", "Image" and "Status bar"."""

    rng: np.random.Generator
    size: tuple[int, int]
    boxes: dict[str, Box] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.fonts = self.choose(_FONTS)
        is_dark = self.rng.random() < 0.3
        tint = self.sample_colour(0.6, 0.22) if is_dark else self.sample_colour(0.08, 0.98)
        self.background = tint if is_dark else self.choose((_WHITE, tint))
        self.foreground = _WHITE if is_dark else _BLACK
        self.accent = self.sample_colour(self.rng.uniform(0.6, 1), self.rng.uniform(0.65, 1))
        self.corner_radius = self.choose((0, 4, 8, 14, 99))
        self.image = Image.new("RGB", self.size, self.background)
        self.canvas = ImageDraw.Draw(self.image)

    def choose[T](self, options: tuple[T, ...]) -> T:
        return options[self.rng.integers(len(options))]

    def sample_integer(self, low: int, high: int) -> int:
        return int(self.rng.integers(low, high + 1))

    def sample_colour(self, saturation: float = 0.9, value: float = 0.85) -> Colour:
        channels = colorsys.hsv_to_rgb(self.rng.random(), saturation, value)
        return tuple(round(255 * channel) for channel in channels)

    def load_font(self, size: int, is_bold: bool) -> ImageFont.FreeTypeFont:
        name = self.fonts[is_bold]
        is_roboto = name.startswith("Roboto")
        directory = (
            files("font_roboto") / "files"
            if is_roboto
            else files("matplotlib") / "mpl-data/fonts/ttf"
        )
        return ImageFont.truetype(str(directory / f"{name}.ttf"), size)

    def draw_text(
        self,
        x: float,
        y: float,
        text: str,
        size: int,
        is_bold: bool = False,
        colour: Colour | None = None,
        anchor: str = "la",
    ) -> Box:
        font, align = self.load_font(size, is_bold), "left" if anchor[0] == "l" else "center"
        self.canvas.text((x, y), text, colour or self.foreground, font, anchor, align=align)
        left, top, right, bottom = self.canvas.textbbox((x, y), text, font, anchor, align=align)
        return round(left), round(top), round(right), round(bottom)

    def draw_button(
        self, x: int, y: int, font_size: int, style: str, width: int = 0, anchor: str = "la"
    ) -> Box:
        """Draw a button in `style`: "solid", "gradient", "pale" or "outline"."""
        label = self.choose(_LABELS)
        label_width = self.load_font(font_size, True).getlength(label)
        width = width or round(label_width + font_size * self.rng.uniform(2, 5))
        height = round(font_size * self.rng.uniform(2.2, 3.2))
        x -= {"l": 0, "m": width // 2, "r": width}[anchor[0]]
        box, radius = (x, y, x + width, y + height), min(self.corner_radius, height // 2 - 1)
        opacity = {"pale": 0.2, "outline": 0}.get(style, 1)
        fill = self.background + opacity * np.subtract(self.accent, self.background)
        shading = np.linspace(1, 0.75 if style == "gradient" else 1, height)[:, None, None]
        mask = Image.new("L", (3 * width, 3 * height))
        ImageDraw.Draw(mask).rounded_rectangle((0, 0, *mask.size), 3 * radius, 255)
        pixels = (shading * fill).repeat(width, axis=1).astype(np.uint8)
        self.image.paste(Image.fromarray(pixels), box, mask.reduce(3))
        if style == "outline":
            self.canvas.rounded_rectangle(box, radius, outline=self.foreground, width=2)
        colour = _BLACK if fill @ (0.3, 0.6, 0.1) > 140 else _WHITE
        self.draw_text(x + width / 2, y + height / 2, label, font_size, True, colour, "mm")
        return box

    def draw_main_button(
        self, x: int, y: int, font_size: int, width: int = 0, anchor: str = "la"
    ) -> Box:
        style = self.choose(("solid", "solid", "solid", "gradient", "pale", "outline"))
        self.boxes["Button"] = self.draw_button(x, y, font_size, style, width, anchor)
        return self.boxes["Button"]

    def draw_photo(self, box: Box, brightness: float = 1) -> Box:
        with Image.open(_PHOTO_DIRECTORY / self.choose(_PHOTOS)) as photo:
            fitted = ImageOps.fit(photo, (box[2] - box[0], box[3] - box[1]))
        self.image.paste(fitted.point(lambda value: value * brightness), box)
        return box

    def draw_message(self, x: int, y: int, sizes: tuple[int, int], anchor: str = "la") -> int:
        """Draw the headline, body text and possibly a price, and return their bottom row."""
        headline_size, body_size = sizes
        box = self.draw_text(x, y, self.choose(_HEADLINES), headline_size, True, anchor=anchor)
        self.boxes["Headline"] = box
        if self.rng.random() < 0.5:
            price, size = self.choose(_PRICES), round(1.4 * body_size)
            box = self.draw_text(x, box[3] + body_size, price, size, True, anchor=anchor)
            self.boxes["Price"] = box
        return self.draw_text(x, box[3] + body_size, self.choose(_COPY), body_size, anchor=anchor)[
            3
        ]


def generate_layout(seed: int) -> tuple[str, Layout]:
    """Return the kind and the layout for `seed`. Consecutive seeds cycle through the kinds."""
    rng, kind = np.random.default_rng(seed), LAYOUT_KINDS[seed % len(LAYOUT_KINDS)]
    if kind == "phone screen":
        return kind, _generate_phone_screen(rng)
    if kind == "advert":
        return kind, _generate_advert(rng)
    return kind, _generate_page(rng, kind)


def _generate_page(rng: np.random.Generator, kind: str) -> Layout:
    width = int(rng.choice([1280, 1440, 1600]))
    layout = Layout(rng, (width, round(width * (2.6 if kind == "long page" else 0.625))))
    arrangement = layout.choose(("left", "left", "right", "centre", "backdrop"))
    if arrangement == "backdrop":
        layout.draw_photo((0, 0, width, round(0.625 * width)), brightness=0.45)
        layout.background, layout.foreground = _BLACK, _WHITE
    elif arrangement != "centre":
        left = width // 2 + 80 if arrangement == "left" else 80
        box = (left, 160, left + width // 2 - 160, layout.sample_integer(480, 640))
        layout.boxes["Image"] = layout.draw_photo(box)
    layout.draw_text(80, 26, layout.choose(("Brewly", "NORTH", "acme")), 28, True)
    for index, item in enumerate(("Products", "Pricing", "About")):
        layout.draw_text(width - 620 + 120 * index, 34, item, 16)
    if rng.random() < 0.6:
        layout.draw_button(width - 60, 22, 14, layout.choose(("solid", "outline")), anchor="ra")
    x = {"left": 80, "right": width // 2}.get(arrangement, width // 2)
    anchor = "la" if arrangement in ("left", "right") else "ma"
    sizes = layout.sample_integer(42, 66), layout.sample_integer(17, 22)
    y = layout.draw_message(x, layout.sample_integer(160, 220), sizes, anchor) + 32
    font_size = layout.sample_integer(16, 22)
    if anchor == "la" and rng.random() < 0.5:
        button = layout.boxes["Button"] = layout.draw_button(x, y, font_size, "solid")
        layout.draw_button(button[2] + 16, y, font_size, layout.choose(("outline", "pale")))
    else:
        layout.draw_main_button(x, y, font_size, anchor=anchor)
    if kind == "cluttered page":
        _draw_promotions(layout)
    if kind == "long page":
        for top in range(round(0.7 * width), layout.size[1] - 400, 620):
            layout.canvas.rectangle((0, top - 40, width, top + 580), layout.background)
            layout.draw_photo((width // 2 + 80, top, width - 80, top + 380))
            layout.draw_text(
                80, top, layout.choose(_HEADLINES), layout.sample_integer(36, 60), True
            )
            layout.draw_text(80, top + 160, layout.choose(_COPY), 20)
            layout.draw_button(80, top + 270, layout.sample_integer(16, 28), "solid")
    return layout


def _draw_promotions(layout: Layout) -> None:
    """Draw a banner, a badge and a row of tiles, all of them larger than the main button."""
    width, height = layout.size
    layout.canvas.rectangle((0, 84, width, 136), (255, 230, 0))
    layout.draw_text(width / 2, 110, "FLASH SALE! TODAY ONLY", 24, True, (190, 0, 0), "mm")
    layout.canvas.circle((width - 100, 230), 72, (225, 0, 40))
    layout.draw_text(width - 100, 230, "-40%", 40, True, _WHITE, "mm")
    tile_count, tile_height = layout.sample_integer(2, 5), layout.sample_integer(70, 110)
    pitch, top = min((width - 140) // tile_count, 380), height - tile_height - 16
    for left in range(80, 80 + tile_count * pitch, pitch):
        layout.canvas.rectangle((left, top, left + pitch - 20, height - 16), layout.sample_colour())
        centre = left + pitch / 2 - 10, top + tile_height / 2
        layout.draw_text(*centre, layout.choose(_LABELS), 22, True, _WHITE, "mm")


def _generate_phone_screen(rng: np.random.Generator) -> Layout:
    width, height = [(390, 844), (360, 780), (412, 915)][rng.integers(3)]
    layout = Layout(rng, (width, height))
    layout.boxes["Status bar"] = (0, 0, width, 40)
    layout.draw_text(24, 12, layout.choose(("9:41", "12:30", "18:05")), 15, True)
    layout.draw_text(width - 90, 12, layout.choose(("5G 87%", "LTE 100%")), 14)
    layout.draw_text(20, 54, "Back", 17, colour=layout.accent)
    inset, bottom = layout.choose((0, 20)), layout.sample_integer(260, 340)
    layout.boxes["Image"] = layout.draw_photo((inset, 92, width - inset, bottom))
    y = layout.draw_message(20, bottom + 16, (layout.sample_integer(26, 34), 15)) + 18
    if rng.random() < 0.5:
        for index, size in enumerate(("250 g", "500 g", "1 kg")):
            left = 20 + 90 * index
            layout.canvas.rounded_rectangle((left, y, left + 80, y + 36), 8, outline=_GREY)
            layout.draw_text(left + 40, y + 18, size, 14, anchor="mm")
        y += 52
    inset, y = layout.choose((16, 24, 70)), layout.choose((y, height - 130))
    layout.draw_main_button(inset, y, layout.sample_integer(15, 19), width - 2 * inset)
    for index, item in enumerate(("Home", "Search", "Account")):
        layout.draw_text(width * (index + 0.5) / 3, height - 26, item, 12, anchor="mm")
    return layout


def _generate_advert(rng: np.random.Generator) -> Layout:
    width, height = [(300, 250), (728, 90), (300, 600), (336, 280)][rng.integers(4)]
    layout = Layout(rng, (width, height))
    headline = layout.choose(_HEADLINES)
    if height < 100:
        layout.boxes["Image"] = layout.draw_photo((0, 0, 130, height))
        layout.boxes["Headline"] = layout.draw_text(160, 45, headline, 28, True, anchor="lm")
        layout.draw_main_button(width - 16, 20, 16, anchor="ra")
    else:
        bottom = height - 160
        layout.boxes["Image"] = layout.draw_photo((40, 10, width - 40, bottom))
        layout.boxes["Headline"] = layout.draw_text(
            width / 2, bottom + 45, headline, 26, True, anchor="mm"
        )
        layout.draw_main_button(width // 2, height - 66, 16, anchor="ma")
    return layout
