import os
import signal
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import kg
from kg.cli.recording import files, storage
from kg.cli.recording.record import process_of, shown_command

pytestmark = pytest.mark.slow
READERS = """
import os, sqlite3, tempfile, pandas, pyarrow.csv, pyarrow.feather, pyarrow.parquet as pq
table = pyarrow.csv.read_csv("a.csv")
pq.write_table(table, "made.parquet"); pq.read_table("made.parquet")
pyarrow.feather.write_feather(table, dest="made.feather")
pandas.read_csv("b.csv").to_parquet("frame.parquet")
pandas.read_csv("b.csv").to_parquet("parts", partition_cols=[], basename_template="part-{i}.parquet")
assert isinstance(pyarrow.OSFile("a.csv"), pyarrow.OSFile)
pq.read_schema("old.parquet"); sqlite3.connect("file:old%20one.db?mode=ro", uri=True).execute("select 1")
made = sqlite3.connect("made.db"); made.execute("create table t (n)"); made.close()
pandas.read_json("c.json").to_orc("frame.orc")
open("draft", "w").write("x"); os.replace("draft", "final.txt")
open("scratch", "w").close(); os.remove("scratch")
open("same.txt", "r+").close()
open("old.txt", "w").write("new text"); open("old.txt").read()
"""


def test_the_hook_sees_data_files_and_nothing_else(write, tmp_path):
    root = write({"a.csv": "n\n1\n", "b.csv": "n\n2\n", "same.txt": "s", "old.txt": "o", "job": READERS})
    write({"c.json": '[{"n": 1}]', "old one.db": ""})
    pq.write_table(pa.table({"n": [1]}), root / "old.parquet")
    (log := tmp_path / "log").touch()
    subprocess.run([sys.executable, "job"], cwd=root, env=files.watching(os.environ, log), check=True)
    seen = files.touched(log.read_bytes(), 0, tmp_path / "store")
    assert {path.name for path in seen.read} == {"a.csv", "b.csv", "c.json", "same.txt", "old.parquet", "old one.db"}
    written = {"made.parquet", "made.feather", "frame.parquet", "part-0.parquet", "final.txt", "old.txt"}
    assert {path.name for path in seen.written} == written | {"made.db", "frame.orc"}


def test_a_script_is_recorded_with_the_versions_it_read_and_wrote(command, write, folder, tmp_path):
    root = write({"raw/in.csv": "n\n1\n", "raw/parts/day=1/part-0.csv": "n\n1\n"})
    (tmp_path / "job.py").write_text(
        "import sys; open('lake/raw/parts/day=1/part-0.csv')\n"
        "open('lake/raw/out.csv', 'w').write(open('lake/raw/in.csv').read() + input()); print('said'); sys.exit(3)"
    )
    with kg.connect(folder.path) as client:
        client.crawl(root)
        done = command("run", "--", sys.executable, "job.py", "--token", "hush", input="2")
        assert (done.returncode, done.stdout, "it used a pipe" in done.stderr) == (3, "said\n", True)
        (run,) = client.query("""SELECT * { ?run kg:command ?command ; kg:exitStatus 3 ; kg:status "failed" ;
            kg:peakMemory ?memory ; kg:cpuTime ?cpu ; kg:operationType/rdfs:label "job.py" ; kg:writesTo ?object .
            ?object kg:rowCount 2 ; ^kg:current/kg:path "raw/out.csv" }""")
        assert run["command"].endswith("job.py --token '***'")
        assert run["memory"] > 1 << 20
        read = client.query("SELECT ?path { ?run kg:readsFrom/^kg:current/kg:path ?path }")
        assert sorted(row["path"] for row in read) == ["raw/in.csv", "raw/parts"]
        assert len(list(client.query("SELECT ?o { ?o a kg:Object }"))) == 3


def test_a_signal_reaches_the_child_and_a_record_that_cannot_be_stored_is_kept(command, client, tmp_path):
    (tmp_path / "file").write_text("no store")
    command.options["env"]["XDG_STATE_HOME"] = str(tmp_path / "state")
    script = "echo n > out.csv; echo ready; exec sleep 30"
    with command.start("run", "--store", "file/store", "--output", "out.csv", "--", "sh", "-c", script) as running:
        assert running.stdout.readline() == "ready\n"
        running.terminate()
        said = running.communicate()[1]
    assert running.returncode == -signal.SIGTERM
    client.push(Path(said.rpartition("kg push ")[2].strip()))
    assert client.query('ASK { ?run kg:status "aborted" ; kg:exitStatus 143 ; kg:output/rdfs:label "out.csv" }')


@pytest.mark.parametrize(
    "words",
    [
        ["--password", "hush-hush"],
        ["--api-key=hush hush"],
        ["PGPASSWORD=hush"],
        ["postgres://me:hush@db/x"],
        ["-H", "Authorization: Bearer hush"],
        ["-u", "me:hush"],
        ["-c", "connect(password='hush hush')"],
        ["-k", "hush-from-the-environment"],
    ],
)
def test_credentials_are_left_out_of_the_command(words):
    shown = shown_command(["tool", *words, "in.csv"], {"MY_TOKEN": "hush-from-the-environment", "PWD": "in.csv"})
    assert "hush" not in " ".join(shown)
    assert shown[-1] == "in.csv"


def test_a_script_is_one_process_whatever_its_arguments(write):
    root = write({"a.py": "", "b.py": ""})
    a, b = str(root / "a.py"), str(root / "b.py")
    assert process_of(["python", a, "1"]).node == process_of(["python3", "-u", a, b]).node
    assert process_of(["python", a]).node != process_of(["python", b]).node


def test_many_files_share_one_worker_and_their_neighbours_are_left_alone(client, write, monkeypatch):
    root = write({f"{n}.csv": f"n\n{n}\n" for n in range(5)})
    started, start = [], subprocess.Popen.__init__
    monkeypatch.setattr(subprocess.Popen, "__init__", lambda *a, **k: started.append(a[1]) or start(*a, **k))
    storage.catalog(client, [root / f"{n}.csv" for n in (0, 1, 2, 3, 9)])
    assert len(started) == 1
    assert len(list(client.query("SELECT ?o { ?o a kg:Object ; kg:rowCount 1 }"))) == 4


@pytest.mark.thorough
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux names the file behind a stream")
@pytest.mark.parametrize(("errors", "made"), [("", ["out.csv"]), ("2>&1", [])], ids=["data", "log"])
def test_files_that_the_shell_redirects_are_recorded(command, write, client, errors, made):
    client.crawl(write({"in.csv": "n\n1\n"}))
    line = f"'{sys.executable}' -m kg run -- '{sys.executable}' -c 'print(open(0).read())' < lake/in.csv > lake/out.csv"
    subprocess.run(f"{line} {errors}", shell=True, check=True, **command.options)
    read, written = (
        [row["path"] for row in client.query(f"SELECT ?path {{ ?run kg:{link}/prov:specializationOf/kg:path ?path }}")]
        for link in ("readsFrom", "writesTo")
    )
    assert (read, written) == (["in.csv"], made)
