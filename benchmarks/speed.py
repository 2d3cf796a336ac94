"""Times lake-kg beside its peers: `make bench`. docs/performance.md gives the method and the figures."""

import argparse
import tempfile
from pathlib import Path

import crawling
import growth
import meaning
import pushing
import questions
import serving

PARTS = {
    "small-files": lambda place, _: crawling.small_files(place),
    "feeds": lambda place, _: crawling.feeds(place),
    "large-files": lambda place, _: crawling.large_files(place),
    "large-push": lambda place, _: pushing.large_push(place),
    "growth": lambda *_: growth.growth(),
    "many-files": crawling.many_files,
    "large-store": serving.large_store,
    "questions": questions.by_words,
    "meaning": meaning.questions,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"by default all of {', '.join(PARTS)}")
    parser.add_argument("--files", type=int, default=100_000, help="the size of the large lake, 1,000 or more")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the lakes and stores for the next run")
    options = parser.parse_args()
    parts = options.parts or list(PARTS)
    if unknown := set(parts) - PARTS.keys():
        parser.error(f"there is no part {min(unknown)}; choose among {', '.join(PARTS)}")
    with tempfile.TemporaryDirectory() as scratch:
        place = (options.keep or Path(scratch)).resolve()
        place.mkdir(parents=True, exist_ok=True)
        if "large-store" in parts and "many-files" not in parts and not (place / "large").exists():
            parser.error("large-store measures the store that many-files leaves; name both, or use --keep")
        for name, part in PARTS.items():
            if name in parts:
                part(place, options.files)


if __name__ == "__main__":
    main()
