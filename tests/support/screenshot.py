"""Makes the README's picture again: the top of the report of `agentdescent demo`.

Run `python -m support.screenshot` in `tests`. It needs Chromium, and the demo's model.
"""

import tempfile
from contextlib import chdir
from pathlib import Path

from support import desk
from support.cli import cli
from support.data import ROOT

PICTURE = ROOT / "docs/images/report.png"
WIDTH, MARGIN = 1000, 24

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        run = cli("demo", "--json").json["run_dir"]
        report = Path(cli("report", run, "--json").json["report"]).absolute()
        with desk.chromium() as browser:
            page = browser.new_page(
                viewport={"width": WIDTH, "height": 900}, device_scale_factor=1.5
            )
            page.goto(report.as_uri())
            first, last = (page.locator(part).bounding_box() for part in ("header", "#confidence"))
            top, bottom = first["y"] - MARGIN, last["y"] + last["height"] + MARGIN
            page.screenshot(
                path=PICTURE, clip={"x": 0, "y": top, "width": WIDTH, "height": bottom - top}
            )
    print(f"Wrote {PICTURE}, of {PICTURE.stat().st_size / 1000:.0f} kB.")
