"""The two seismic workflows of the S-PROV paper: waveform pre-processing, then peak ground motion.

    python rapid_assessment.py OUTPUT_FOLDER

Traces go to the store that `KG_URL` or `KG_STORE` names. The data is ObsPy's sample stream, from station RJOB. A second
station and the synthetic waveforms are scaled copies of it, which stand in for a network and a simulation.
"""

import json
import sys
from pathlib import Path

import numpy as np
import obspy

from kg.capture import Run

HERE = Path(__file__).parent
STATIONS = {"RJOB": (12.80, 47.74), "COPY": (13.00, 47.50)}


def read_stations(origin):
    for number, station in enumerate(STATIONS):
        stream = obspy.read()
        for trace in stream:
            trace.stats.station = station
            trace.data /= 1 + number
            if origin == "synthetic":
                trace.stats.channel = "XH" + trace.stats.channel[-1]
                trace.data *= 0.8
        yield stream


def detrend(stream, method="linear"):
    return stream.detrend(method)


def taper(stream, fraction=0.05):
    return stream.taper(fraction)


def bandpass(stream, lowest=0.5, highest=10.0):
    return stream.filter("bandpass", freqmin=lowest, freqmax=highest)


def plot_stream(stream, folder, origin):
    image = folder / f"{stream[0].stats.station}.{origin}.png"
    stream.plot(outfile=image, size=(500, 400))
    about = {"location": image, "format": "image/png", "metadata": {"origin": origin}}
    return {"_d4p_prov": about, "_d4p_data": stream}


def store_stream(stream, folder, origin):
    path = folder / f"{stream[0].stats.station}.{origin}.mseed"
    stream.write(path, format="MSEED")
    return path


def read_stream(path):
    return obspy.read(path)


def norms(stream):
    """The mean and the maximum of the two horizontal components, each as a radial trace."""
    north, east = (stream.select(component=letter)[0] for letter in "NE")
    sizes = np.abs([north.data, east.data])
    for norm, data in (("mean", sizes.mean(axis=0)), ("max", sizes.max(axis=0))):
        trace = obspy.Trace(data, north.stats.copy())
        trace.stats.channel = north.stats.channel[:2] + "R"
        yield trace, norm


def peak_ground_motion(normed):
    trace, norm = normed
    peak = {"station": trace.stats.station, "channel": trace.stats.channel, "norm": norm, "peak": trace.data.max()}
    return {"_d4p_prov": {"metadata": peak}, "_d4p_data": peak}


class Match:
    """Holds a peak until its counterpart for the same station and norm arrives."""

    def __init__(self):
        self.waiting = {}

    def process(self, peak):
        key = peak["station"], peak["norm"]
        if key in self.waiting:
            return self.waiting.pop(key), peak
        self.waiting[key] = peak
        return None


def write_geojson(pair, folder):
    observed, synthetic = sorted(pair, key=lambda peak: peak["channel"])
    station = observed["station"]
    properties = {"station": station, "observed": observed["peak"], "synthetic": synthetic["peak"]}
    point = {"type": "Point", "coordinates": STATIONS[station]}
    path = folder / f"{station}_{observed['norm']}.json"
    path.write_text(json.dumps({"type": "Feature", "geometry": point, "properties": properties}))
    return path


def preprocess(run, folder):
    stored = []
    for origin in ("observed", "synthetic"):
        read, *steps, plot, store = (
            run.trace(step, name=f"{step.__name__}_{origin}", part_of=origin)
            for step in (read_stations, detrend, taper, bandpass, plot_stream, store_stream)
        )
        for stream in read(origin):
            for step in steps:
                stream = step(stream)
            stored.append(store(plot(stream, folder, origin), folder, origin))
    return stored


def compare(run, paths, folder):
    read, split, measure, write = map(run.trace, (read_stream, norms, peak_ground_motion, write_geojson))
    match = run.trace(Match)()
    for path in paths:
        for normed in split(read(path)):
            if pair := match.process(measure(normed)):
                yield write(pair, folder)


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    with Run(HERE / "preprocessing.json") as run:
        paths = preprocess(run, folder)
    with Run(HERE / "ground_motion.json") as run:
        return list(compare(run, paths, folder))


if __name__ == "__main__":
    print(*main(Path(sys.argv[1] if sys.argv[1:] else "seismic-output")), sep="\n")
