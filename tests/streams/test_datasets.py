import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from driftsim.streams.datasets import DATASETS
from driftsim.streams.errors import DriftsimError
from driftsim.streams.reading import read_events

JODIE = "user_id,item_id,timestamp,state_label,comma_separated_list_of_features\n0,0,0.0,0,0.5,0.5\n"


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.headers["User-Agent"].startswith("driftsim/"):
            super().do_GET()
        else:
            self.send_error(403)

    def copyfile(self, source, output):
        output.write(source.read(80 if "lastfm" in self.path else -1))


@pytest.fixture(autouse=True)
def publisher(tmp_path, monkeypatch):
    """The folder of a server on loopback, which stands in for every publisher."""
    folder = tmp_path / "published"
    folder.mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DRIFTSIM_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        for name, dataset in DATASETS.items():
            if "://" in dataset.address:
                address = f"http://127.0.0.1:{server.server_port}/{Path(dataset.address).name}"
                monkeypatch.setitem(DATASETS, name, replace(dataset, address=address))
        yield folder
        server.shutdown()


@pytest.mark.parametrize(
    ("name", "count", "nodes"), [("collegemsg", 59_835, 1_899), ("PubMed", 44_335, 19_717)]
)
def test_packaged_data_sets_need_no_download(name, count, nodes):
    events = read_events(name)
    assert (len(events), len(events.ids), events.name) == (count, nodes, name.lower())
    assert not Path("cache").exists()


def test_a_data_set_is_downloaded_once_and_cited(publisher):
    (publisher / "mooc.csv").write_text(JODIE)
    events = read_events("mooc")
    assert events.bipartite
    assert "Kumar" in events.notes[0]
    (publisher / "mooc.csv").unlink()
    assert read_events("mooc").ids.tolist() == ["source:0", "target:0"]


def test_the_edge_list_is_picked_from_a_published_archive(publisher):
    with zipfile.ZipFile(publisher / "Contacts.zip", "w") as archive:
        archive.writestr("Contacts/Contacts.csv", JODIE)
        archive.writestr("Contacts/ml_Contacts.npy", b"\x93NUMPY")
        archive.writestr("__MACOSX/Contacts/._ml_Contacts.csv", b"\0")
        archive.writestr("Contacts/ml_Contacts.csv", ",u,i,ts,label,idx\n0,1,2,0.0,0,1\n")
    assert read_events("contacts").ids.tolist() == ["1", "2"]


@pytest.mark.parametrize(
    "name", ["reddit", "lastfm", "mooc", "uci"], ids=["absent", "cut short", "page", "no zip"]
)
def test_a_failed_download_caches_nothing_and_says_where_to_put_the_file(publisher, name):
    (publisher / "lastfm.csv").write_text(JODIE)
    for page in ("mooc.csv", "uci.zip"):
        (publisher / page).write_text("<html>\nOne moment, please, while we check\n</html>")
    with pytest.raises(DriftsimError, match=f"could not download .*save it as .*{name}"):
        read_events(name)
    assert not list(Path("cache").iterdir())


def test_a_file_wins_over_a_name_but_a_folder_does_not():
    Path("collegemsg").write_text("source,target,time\na,b,1")
    Path("pubmed").mkdir()
    assert (len(read_events("collegemsg")), len(read_events("pubmed"))) == (1, 44_335)


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(DriftsimError, match=r"no such file: wikipedai.*wikipedia"):
        read_events("wikipedai")
