"""Contact sheets."""

import io
import math

import numpy as np
from PIL import Image


def contact_sheet(images: np.ndarray, columns: int, gap: int = 2) -> Image.Image:
    """uint8 images of shape (n, height, width, channels) in a grid, on white."""
    _, height, width, _ = images.shape
    rows = math.ceil(len(images) / columns)
    sheet = np.full((rows * (height + gap) - gap, columns * (width + gap) - gap, 3), 255, np.uint8)
    for index, image in enumerate(images):
        top, left = index // columns * (height + gap), index % columns * (width + gap)
        sheet[top : top + height, left : left + width] = image
    return Image.fromarray(sheet)


def encode(picture: Image.Image, format: str) -> bytes:
    stream = io.BytesIO()
    picture.save(stream, format, quality=90)
    return stream.getvalue()
