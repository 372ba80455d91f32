"""How soon the dashboard appears at 100,000 labels, 100 periods and 77 classes: python -m benchmarks.dashboard.

The texts are made up from few words and learned 200 at a time. That fills the database sooner, and the page gets as
many figures.
"""

import argparse
import random
import shutil
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from playwright.sync_api import sync_playwright

from app.database.opening import FILE_NAME
from tests.corpus import TOPICS
from tests.embedded import Embedded

PERIODS = 100
UPDATE_EVERY = 200
LOADS = 7
PARTS = {"the first screen": "#periods canvas", "every chart": "#words canvas"}
WHEN_PAINTED = """async (selector) => {
  do await new Promise(requestAnimationFrame); while (!document.querySelector(selector));
  await new Promise((painted) => setTimeout(painted));
  return performance.now();
}"""


def made_up(labels: int, classes: int) -> Iterator[dict[str, str]]:
    """Each class has five words of its own choosing, and its texts have three of them among three others."""
    rng, words = random.Random(0), " ".join(TOPICS.values()).split()
    favourites = [rng.sample(words, 5) for _ in range(classes)]
    for number in range(labels):
        label, month = rng.randrange(classes), number * PERIODS // labels
        yield {
            "text": " ".join(rng.sample(rng.sample(favourites[label], 3) + rng.sample(words, 3), 6)),
            "label": f"class {label}",
            "period": f"{2017 + month // 12}-{month % 12 + 1:02}",
        }


def fill(service: Embedded, labels: int, classes: int) -> None:
    service.label(list(made_up(labels, classes)))
    while service.metrics()["labels"]["pending"] >= UPDATE_EVERY:
        time.sleep(5)  # Asking more often would slow the trainer.


def time_loads(url: str) -> dict[str, list[float]]:
    """Seconds from the start of navigation until a part is painted, each time with an empty cache."""
    seconds: dict[str, list[float]] = {part: [] for part in PARTS}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(LOADS):
            with browser.new_context() as context:
                page = context.new_page()
                page.goto(f"{url}/dashboard", wait_until="commit")
                for part, selector in PARTS.items():
                    seconds[part].append(page.evaluate(WHEN_PAINTED, selector) / 1000)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--labels", type=int, default=100_000)
    parser.add_argument("--classes", type=int, default=77)
    parser.add_argument("--keep", type=Path, help="A folder for the database, which a later run uses again.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        file = (arguments.keep or Path(scratch)).resolve() / FILE_NAME
        with closing(Embedded(f"sqlite:///{file}", "fast", {"update_every": UPDATE_EVERY})) as service:
            if not service.metrics()["labels"]["total"]:
                fill(service, arguments.labels, arguments.classes)
            metrics, seconds = service.settled(3600), time_loads(service.url)
    print(
        f"{metrics['labels']['total']:,} labels, {len(metrics['periods'])} periods, {len(metrics['classes'])} classes"
    )
    for part, times in seconds.items():
        print(f"{part}: median {statistics.median(times):.2f} s, slowest of {LOADS} {max(times):.2f} s")


if __name__ == "__main__":
    main()
