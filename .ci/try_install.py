"""Install lake-kg from a wheel or a URL into a new environment, and use its demo away from the checkout."""

import json
import re
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

PAGES = ("/health", "/ontology")


def try_demo(kg: Path, folder: str) -> None:
    with subprocess.Popen([kg, "demo", "--port", "0"], cwd=folder, stderr=subprocess.PIPE, text=True) as demo:
        try:
            said = ""
            for line in demo.stderr:
                said += line
                if "demo is ready" in line:
                    break
            else:
                sys.exit(f"kg demo ended early:\n{said}")
            url = re.search(r"http://\S+", said)[0]
            query = [kg, "query", "--url", url, "--json", "SELECT ?d { ?d a dcat:Dataset ; kg:column [] }"]
            assert json.loads(subprocess.check_output(query, cwd=folder))["results"]["bindings"], "nothing was crawled"
            saved = [kg, "query", "--url", url, "--json", "personal-data"]
            assert json.loads(subprocess.check_output(saved, cwd=folder))["results"]["bindings"], "no saved query ran"
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            for page in PAGES:
                assert direct.open(url + page).read(), f"{page} is empty"
        finally:
            demo.terminate()
        demo.communicate(timeout=30)
        assert demo.returncode == 0, "kg demo did not stop cleanly"


with tempfile.TemporaryDirectory() as scratch:
    subprocess.run([sys.executable, "-m", "venv", f"{scratch}/venv"], check=True)
    subprocess.run([f"{scratch}/venv/bin/python", "-m", "pip", "install", "-q", sys.argv[1]], check=True)
    try_demo(Path(scratch, "venv/bin/kg"), scratch)
    # Errors advise this line. It works although lake-kg is on no index, since pip takes the copy that is installed.
    subprocess.run([f"{scratch}/venv/bin/python", "-m", "pip", "install", "-q", "lake-kg[nats]"], check=True)
    subprocess.run([f"{scratch}/venv/bin/python", "-c", "import nats"], check=True)
print(f"kg demo runs when installed from {sys.argv[1]}")
