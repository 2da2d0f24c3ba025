"""Files that are dropped in a folder, here or on an SFTP server, and archived once read."""

import base64
import hmac
import os
import socket
import sys
import time
from types import SimpleNamespace

import pytest

from fieldwright.connectors.files import hostkeys
from fieldwright.ports import Inbox, ReadRequest
from fieldwright.records.errors import Abort, NoSuchResource, SetupError, Unreachable


@pytest.fixture(params=["local", "sftp"])
def drop(request, files):
    server = request.getfixturevalue("sftp") if request.param == "sftp" else None
    folder, settings = (server.folder, server.settings) if server else (files.folder, {})
    inbox = files.connector("csv", **settings)

    def put(name, age=0, content="n\n1\n"):
        (folder / name).write_text(content)
        os.utime(folder / name, (time.time() - age,) * 2)

    yield SimpleNamespace(folder=folder, settings=settings, inbox=inbox, put=put)
    inbox.close()


def read(inbox, resource):
    return [record for batch in inbox.read(ReadRequest(resource)) for record in batch.records()]


def test_finished_files_wait_oldest_first(drop):
    for name, age in {
        "a.csv": 100,
        "b.CSV": 300,
        "new.csv": 0,
        "c.csv.part": 900,
        "~$d.csv": 900,
        ".e.csv": 900,
    }.items():
        drop.put(name, age)
    assert isinstance(drop.inbox, Inbox)
    assert drop.inbox.waiting("*", 60) == ["b.CSV", "a.csv"]
    assert drop.inbox.waiting("*.csv*", 0) == ["b.CSV", "a.csv", "new.csv"]
    assert drop.inbox.waiting("other*", 60) == []
    assert len(os.listdir(drop.folder)) == 6 + (drop.folder / "scratch").exists()


def test_a_name_with_glob_characters_means_itself(drop):
    drop.put("p[1] #?*.csv", content="n\nodd\n")
    drop.put("p1 #ab.csv", -5)
    name = drop.inbox.waiting("p*", 0)[0]
    assert read(drop.inbox, name) == [{"n": "odd"}]
    drop.inbox.archive(name, "done")
    assert os.listdir(drop.folder / "done") == [name]


def test_archiving_never_overwrites(drop):
    for content in ("n\n1\n", "n\n22\n"):
        drop.put("p.csv", content=content)
        read(drop.inbox, "p.csv")
        drop.inbox.archive("p.csv", "done/2026")
    assert {path.name: path.read_text() for path in drop.folder.rglob("*.csv")} == {
        "p.csv": "n\n1\n",
        "p-2.csv": "n\n22\n",
    }
    assert drop.inbox.waiting("*", 0) == []


def test_a_file_dropped_again_since_the_read_stays(drop):
    drop.put("p.csv", 100)
    read(drop.inbox, "p.csv")
    drop.put("p.csv", content="n\n2\n")
    drop.inbox.archive("p.csv", "done")
    assert drop.inbox.waiting("*", 0) == ["p.csv"]


def test_a_missing_file_names_the_nearest(drop):
    drop.put("prices.csv")
    with pytest.raises(NoSuchResource, match=r"price\.csv.*'prices\.csv'"):
        read(drop.inbox, "price")


def test_writing_replaces_and_appends(files, drop):
    files.write("csv", [{"n": 0}], resource="out/p", **drop.settings)
    (drop.folder / "out/p.csv").chmod(0o640)
    files.write("csv", [{"n": 1}], resource="out/p", **drop.settings)
    files.write("csv", [{"n": 2}], resource="out/p", mode="append", **drop.settings)
    sink = drop.inbox.sink("out/p", "replace")
    sink.prepare()
    sink.close()
    assert read(drop.inbox, "out/p") == [{"n": "1"}, {"n": "2"}]
    assert [(path.name, path.stat().st_mode & 0o777) for path in (drop.folder / "out").iterdir()] == [("p.csv", 0o640)]


def waiting(files, settings, min_age=0):
    inbox = files.connector("csv", **settings)
    try:
        return inbox.waiting("*", min_age)
    finally:
        inbox.close()


@pytest.fixture
def server(request):
    server = request.getfixturevalue("sftp")
    (server.folder / "p.csv").write_text("n\n1\n")
    return server


def test_age_follows_the_servers_clock(files, server, monkeypatch):
    monkeypatch.setattr("fieldwright.connectors.files.sftp.time", SimpleNamespace(time=lambda: time.time() + 7200))
    assert waiting(files, server.settings, 60) == []


def test_a_plan_writes_nothing_to_the_server(files, server):
    os.utime(server.folder, (1, 1))
    assert waiting(files, server.settings | {"planning": True}, 60) == []
    assert server.folder.stat().st_mtime == 1


def test_a_file_is_replaced_on_a_server_that_has_only_plain_sftp(files, server, monkeypatch):
    for method in ("posix_rename", "chmod"):  # OpenSSH answers "unsupported" to an extension that it does not know
        monkeypatch.setattr(f"paramiko.SFTPClient.{method}", lambda ftp, *_: ftp._request(200, "unknown@example.com"))
    files.write("csv", [{"n": 2}], resource="p", **server.settings)
    assert {file.name: file.read_text().split() for file in server.folder.iterdir()} == {"p.csv": ["n", "2"]}


def test_ways_to_trust_a_server(files, server):
    name, key = f"[127.0.0.1]:{server.port}", server.public_key("second_host")
    hashed = "|1|" + "|".join(
        base64.b64encode(part).decode() for part in (b"s", hmac.digest(b"s", name.encode(), "sha1"))
    )
    for host in (f"other,{name}", hashed):
        (files.folder / "hosts").write_text(f"# ours\n\n{host} {key}\n")
        assert waiting(files, server.settings | {"host_key": None, "known_hosts": "hosts"}) == ["p.csv"]
    fingerprint = hostkeys.keys_in(server.public_key())[0].fingerprint
    assert waiting(files, server.settings | {"host_key": fingerprint}) == ["p.csv"]


def test_an_unknown_changed_or_revoked_host_key_is_refused(files, server):
    with pytest.raises(Abort, match=r"host key .*SHA256:.* differs from the one in `host_key`"):
        waiting(files, server.settings | {"host_key": server.public_key("stranger")})
    key = server.public_key()
    for content in (f"elsewhere {key}\n", f"[127.0.0.1]:{server.port} {key}\n@revoked * {key}\n"):
        (files.folder / "hosts").write_text(content)
        with pytest.raises(Abort, match=r"host key .* is not in hosts"):
            waiting(files, server.settings | {"host_key": None, "known_hosts": "hosts"})
        assert (files.folder / "hosts").read_text() == content


def test_logins(files, server):
    assert waiting(files, server.settings | {"key_file": str(server.keys / "locked"), "password": "open sesame"})
    for login in ({"key_file": str(server.keys / "stranger")}, {"key_file": None, "password": "not this one"}):
        with pytest.raises(Abort, match="refused the login"):
            waiting(files, server.settings | login)


def test_a_dropped_connection_is_opened_again(files, server):
    inbox = files.connector("csv", **server.settings)
    read(inbox, "p")
    with inbox.folder.calling() as connection:
        connection.client.close()
    inbox.archive("p.csv", "done")
    inbox.close()
    assert (server.folder / "done/p.csv").exists()


def test_a_server_that_is_down(files):
    with socket.socket() as unused, pytest.raises(Unreachable, match="cannot connect"):
        unused.bind(("127.0.0.1", 0))
        waiting(files, {"url": f"sftp://me@127.0.0.1:{unused.getsockname()[1]}/in", "known_hosts": "hosts"})


@pytest.mark.parametrize(("extra", "module"), [("sftp", "paramiko"), ("s3", "s3fs")])
def test_a_missing_extra_names_its_install_command(files, monkeypatch, extra, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(Abort, match=rf'pip install "\.\[{extra}\]"'):
        waiting(files, {"url": f"{extra}://127.0.0.1/in"})


@pytest.mark.parametrize("url", ["ftp://127.0.0.1/in", "sftp://me:p#ss@127.0.0.1/in", "sftp://127.0.0.1:in"])
def test_a_bad_url_is_a_finding(files, url):
    with pytest.raises(SetupError, match="url"):
        files.connector("csv", url=url)


def test_a_missing_folder_is_not_an_empty_one(files, drop):
    with pytest.raises(Abort, match=r"there is no folder .*inbxo"):
        waiting(files, drop.settings | {"path": "inbxo"})


def test_an_address_given_as_path_is_not_taken_for_a_local_folder(project):
    project.yaml("""
        name: case
        connectors: {drop: {type: csv, path: "sftp://me:hunter22@127.0.0.1/out"}}
        steps: [{type: const, config: {records: [{a: 1}]}}, {type: write, config: {connector: drop, resource: out}}]
    """)
    told = project.cli("run", "pipeline.yaml", status=1).stderr
    assert "set `url`" in told and "hunter22" not in told
    assert not list(project.folder.glob("sftp*"))
