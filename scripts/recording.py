"""Records the README's annealing in the real explorer. Run `python -m scripts.recording`.

It steps through each rule's kept frames, so the result does not depend on the machine's speed.
"""

from collections.abc import Iterator
from io import BytesIO
from typing import NamedTuple

from PIL import Image
from playwright.sync_api import Locator, expect

from scripts.jupyterlab import open_lab, wait_until_at_rest
from scripts.screenshots import IMAGES, example

RECORDING = IMAGES / "annealing.gif"
LABELS = "AB"
FIRST_MS, FRAME_MS, RULE_MS = 500, 110, 2000
MOST_BYTES = 1_500_000


class Shot(NamedTuple):
    image: Image.Image
    milliseconds: int


def shoot(explorer: Locator, milliseconds: int) -> Shot:
    explorer.evaluate("() => document.activeElement.blur()")
    picture = explorer.screenshot(animations="disabled")
    return Shot(Image.open(BytesIO(picture)).convert("RGB"), milliseconds)


def annealing_of(explorer: Locator, label: str) -> Iterator[Shot]:
    explorer.locator(f".sy-card[data-label={label}] .sy-badge").click()
    explorer.page.mouse.move(0, 0)
    track = explorer.get_by_role("slider", name="Annealing step")
    frames = int(track.get_attribute("max") or 0)
    for frame in range(frames):
        track.fill(str(frame))
        expect(explorer).to_have_attribute("data-scene", "annealing")
        yield shoot(explorer, FRAME_MS if frame else FIRST_MS)
    track.fill(str(frames))
    expect(explorer.locator(".sy-flow")).to_be_visible()
    yield shoot(explorer, RULE_MS)


def save(shots: list[Shot]) -> None:
    """With one palette for all frames, so that each holds only what has changed."""
    width, height = shots[0].image.size
    sheet = Image.new("RGB", (width, height * len(shots)))
    for place, shot in enumerate(shots):
        sheet.paste(shot.image, (0, place * height))
    sheet = sheet.quantize(255, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    first, *later = (
        sheet.crop((0, top, width, top + height)) for top in range(0, sheet.height, height)
    )
    durations = [shot.milliseconds for shot in shots]
    first.save(RECORDING, save_all=True, append_images=later, duration=durations, loop=0)


def main() -> None:
    with open_lab() as lab, lab.notebook(width=1010, height=1200) as notebook:
        explorer = notebook.show(example("../README.md"))
        wait_until_at_rest(explorer)
        save([shot for label in LABELS for shot in annealing_of(explorer, label)])
    size = RECORDING.stat().st_size
    print(f"{RECORDING}: {size:,} bytes")
    if size > MOST_BYTES:
        raise SystemExit(f"That is over the limit of {MOST_BYTES:,}.")


if __name__ == "__main__":
    main()
