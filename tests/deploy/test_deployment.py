"""The files in `deploy` work, as far as that can be tried without systemd or a container engine."""

import json
import os
import re
import shlex
import shutil
import socket
import ssl
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import pytest

import kg

pytestmark = pytest.mark.thorough
DEPLOY = Path(__file__).parents[2] / "deploy"
HOST = "kg.example.org"
MAIN = """daemon off; master_process off; pid {0}/nginx.pid; events {{}}
http {{ client_body_temp_path {0}/body; proxy_temp_path {0}/proxy; fastcgi_temp_path {0}/f; uwsgi_temp_path {0}/u;
        scgi_temp_path {0}/s; access_log off; include {0}/site.conf; }}"""


def filled(name, replacements):
    text = (DEPLOY / name).read_text()
    for old, new in replacements.items():
        assert old in text
        text = text.replace(old, str(new))
    return text


def free_ports(count):
    with ExitStack() as held:
        return [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def test_systemd_accepts_the_unit(program, tmp_path):
    (unit := tmp_path / "lake-kg.service").write_text(
        filled("lake-kg.service", {"/opt/lake-kg/bin": Path(sys.executable).parent})
    )
    done = subprocess.run([program("systemd-analyze"), "verify", unit], capture_output=True, text=True, timeout=60)
    # An unknown key or value is only a warning.
    assert done.returncode == 0 and "lake-kg" not in done.stdout + done.stderr, done.stderr


def test_compose_accepts_its_file_and_only_the_proxy_has_ports():
    for words in (["docker", "compose"], ["docker-compose"]):
        if shutil.which(words[0]):
            done = subprocess.run([*words, "version", "--short"], capture_output=True, text=True, timeout=60)
            # Some distributions' builds have no number.
            if done.returncode == 0 and [*map(int, re.findall(r"\d+", done.stdout)), 99] >= [2, 24]:
                break
    else:
        pytest.skip("Compose 2.24 is not installed")
    given = {"KG_HOST": HOST, "KG_LAKE": "/l", "KG_BACKUPS": "/b", "KG_CERTIFICATES": "/c"}
    asked = [*words, "-f", DEPLOY / "compose.yaml", "config", "--format", "json"]
    server, proxy = json.loads(subprocess.check_output(asked, env=os.environ | given, timeout=60))["services"].values()
    assert "ports" not in server and Path(server["build"]["context"], server["build"]["dockerfile"]).is_file()
    assert set(proxy["environment"]) == set(re.findall(r"\$\{(\w+)\}", (DEPLOY / "nginx.conf").read_text()))
    needed = re.findall(r'(?:crawl|backup) = "(.*)"', (DEPLOY / "kg.toml").read_text())
    assert set(needed) < {each["target"] for each in server["volumes"]}


def test_a_team_gets_a_guarded_backed_up_server_behind_nginx(program, tmp_path, write, eventually, monkeypatch):
    plain, secure, upstream = free_ports(3)
    # The certificate is also for loopback, so that no name has to be resolved.
    url, store, backups = f"https://127.0.0.1:{secure}", tmp_path / "store", tmp_path / "backups"
    certificate = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout privkey.pem -out fullchain.pem"
    names = ["-subj", f"/CN={HOST}", "-addext", f"subjectAltName=DNS:{HOST},IP:127.0.0.1"]
    subprocess.run([program("openssl"), *certificate.split(), *names], cwd=tmp_path, check=True, capture_output=True)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "fullchain.pem"))
    site = {"${KG_HOST}": HOST, "${KG_UPSTREAM}": f"127.0.0.1:{upstream}", "/etc/ssl/lake-kg": tmp_path}
    site |= {"listen 80": f"listen 127.0.0.1:{plain}", "listen 443": f"listen 127.0.0.1:{secure}"}
    (tmp_path / "site.conf").write_text(filled("nginx.conf", site | {"/var/log/nginx": tmp_path}))
    (tmp_path / "nginx.conf").write_text(MAIN.format(tmp_path))
    store.mkdir(), backups.mkdir()
    places = {"/data/lake": write({"orders.csv": "n\n1\n2\n"}), "/var/backups/lake-kg": backups}
    (store / "kg.toml").write_text(filled("kg.toml", places | {f"https://{HOST}": url}))
    unit = filled(
        "lake-kg.service", {"/opt/lake-kg/bin/kg": f"{sys.executable} -m kg", "/var/lib/lake-kg/store": store}
    )

    with ExitStack() as running:

        def start(*words):
            process = running.enter_context(subprocess.Popen(words))
            running.callback(process.terminate)
            return process

        def is_up():
            with suppress(httpx.TransportError):
                return http.get("/health").status_code != 502

        server = start(*shlex.split(re.search(r"ExecStart=(.*)", unit)[1]), "--port", str(upstream))
        start(program("nginx", "/usr/sbin"), "-e", tmp_path / "error.log", "-c", tmp_path / "nginx.conf")
        trusted = ssl.create_default_context(cafile=tmp_path / "fullchain.pem")
        http = running.enter_context(httpx.Client(base_url=url, verify=trusted, trust_env=False, timeout=60))
        eventually(is_up, 90)
        assert http.get("/api/tokens", headers={"Host": "localhost"}).status_code == 403, "it has no token yet"
        with kg.connect(store) as local:
            token = local.create_token("first-admin", admin=True)
        assert http.get("/api/schedule").status_code == 401
        assert http.get(f"http://127.0.0.1:{plain}/search?q=a").headers["Location"] == f"https://{HOST}/search?q=a"

        lake = running.enter_context(kg.connect(url, token=token))
        eventually(lambda: all(job.last_success for job in lake.schedule()), 90)
        assert lake.show("orders.csv").rows == 2
        assert lake.push("<urn:x:a> <urn:x:b> <urn:x:c> .\n" + "# padding\n" * 200_000).added
        long = {"query": "ASK {} # unlogged " + "x" * 20_000}
        assert http.get("/sparql", params=long, headers={"Authorization": f"Bearer {token}"}).json()["boolean"]

        form = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', http.get("/sign-in").text))
        signed_in = http.post("/sign-in", data=form | {"token": token}, headers={"Origin": url})
        assert signed_in.is_redirect and "Secure" in signed_in.headers["Set-Cookie"]
        page = http.get("/admin?tab=schedule")
        assert page.text.count("badge good") == 2 and "max-age" in page.headers["Strict-Transport-Security"]

        # The first backup may be older than the token and the crawl, so a job under a new name makes another.
        (store / "kg.toml").write_text((store / "kg.toml").read_text().replace("nightly", "again"))
        eventually(lambda: lake.schedule()[1].last_success, 90)
        server.terminate()
        assert server.wait(60) == 0
    assert "/sparql" in (log := (tmp_path / "access.log").read_text()) and "unlogged" not in log
    (backup,) = backups.glob("again-*")
    subprocess.run([sys.executable, "-m", "kg", "--store", tmp_path / "restored", "restore", backup], check=True)
    with kg.connect(tmp_path / "restored") as restored:
        assert restored.show("orders.csv").rows == 2 and [each.name for each in restored.tokens()] == ["first-admin"]
