"""Tiny images. No two seeds give the same bytes, and a defective one is red."""

from io import BytesIO

from PIL import Image


def encoded(image, format="PNG", **options):
    file = BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def tiny(seed, *, defective=False):
    image = Image.new("RGB", (32, 24), (220 if defective else 30, 90, 90))
    image.putpixel((0, 0), tuple(seed.to_bytes(3)))
    return encoded(image)


def tiny_files(count, *, folder="side", start=0):
    """Bytes by path. Every third image is defective, and its name says so."""
    return {
        f"{folder}/C{n:04}{'-bad' * (n % 3 == 0)}.png": tiny(n, defective=n % 3 == 0)
        for n in range(start, start + count)
    }


def truth(path):
    return "defective" if "-bad" in path else "ok"


def write(folder, files):
    for path, data in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(data)
    return folder
