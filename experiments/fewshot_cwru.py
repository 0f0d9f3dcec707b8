"""Write CWRU's faulty bearings as two folders for the few-shot scorer. They had no part in choosing the recipe.

    python experiments/fewshot_cwru.py OUT
    python ../shared/fewshot_score.py OUT/cwru-loads OUT/cwru-sizes --methods spectrum minirocket jaxfault

In cwru-loads the nine bearings are the classes, and the loads the conditions. In cwru-sizes the three places of a
fault are the classes and its sizes the conditions, so `cross` and `clips` test on bearings that training never saw.
"""

import csv
import sys
from pathlib import Path

from fewshot_episodes import DATA
from scipy.io import wavfile

from jaxfault.datasets.catalog import load

SAMPLES = 36_000
COLUMNS = {
    "cwru-loads": lambda fault, size, load: (f"{fault}-{size}", load, 1),
    "cwru-sizes": lambda fault, size, load: (fault, size, int(load) + 1),
}


def main(out):
    faulty = load("cwru", data_dir=DATA, where={"size": ("007", "014", "021")})
    for name, columns in COLUMNS.items():
        (out / name).mkdir(parents=True, exist_ok=True)
        with (out / name / "recordings.csv").open("w", newline="") as file:
            table = csv.writer(file)
            table.writerow(["file", "label", "condition", "repeat"])
            for number, each in enumerate(faulty):
                wavfile.write(out / name / f"{number}.wav", int(each.sample_rate), each.signal[:SAMPLES])
                table.writerow([f"{number}.wav", *columns(*map(each.attributes.get, ("fault", "size", "condition")))])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
