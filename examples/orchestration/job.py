"""The job of MOSES section 10.2: started by a trigger, it asks for advice, runs, and reports its lineage.

kg trigger add unread-images --query examples/orchestration/unread-images.rq
kg events --trigger unread-images --exec 'python examples/orchestration/job.py'

An image here is a CSV file with the red and near-infrared value of each pixel.
"""

import csv
import json
import sys
import uuid
from datetime import UTC, datetime
from pathlib import Path
from urllib.request import url2pathname

import kg

PROCESS = "vegetation-index"


def compute(image: Path, index: Path) -> None:
    with image.open() as pixels:
        bands = [(float(row["red"]), float(row["nir"])) for row in csv.DictReader(pixels)]
    index.write_text("ndvi\n" + "".join(f"{(nir - red) / (nir + red):.3f}\n" for red, nir in bands))


def main() -> None:
    event = json.load(sys.stdin)
    image = Path(url2pathname(event["subject"].removeprefix("file://")))
    index = image.with_name(f"ndvi-{image.name}")

    def lineage(kind: str) -> str:
        return json.dumps(
            {
                "eventType": kind,
                "eventTime": datetime.now(UTC).isoformat(),
                # An event may be delivered twice. Its id then gives the same run.
                "run": {"runId": str(uuid.uuid5(uuid.NAMESPACE_URL, event["source"] + event["id"]))},
                "job": {"namespace": "agriculture", "name": PROCESS},
                "inputs": [{"namespace": "file", "name": str(image)}],
                "outputs": [{"namespace": "file", "name": str(index)}],
            }
        )

    with kg.connect() as lake:
        fitness = lake.fitness(image, min_trust=0.8)
        if not fitness.fit:
            print("skipped:", *(reason.text for reason in fitness.reasons if not reason.holds), flush=True)
            return
        lake.push(lineage("START"))
        needs = lake.resources(PROCESS, image)
        print(f"requesting {needs.seconds.high:.1f} s" if needs.seconds else needs.note, flush=True)
        compute(image, index)
        lake.push(lineage("COMPLETE"))


if __name__ == "__main__":
    main()
