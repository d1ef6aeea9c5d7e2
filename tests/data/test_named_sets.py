import gzip
import io
import os
import socket
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import torch
from data.samples import tu_files, write_tu
from torch_geometric.io import read_tu_data

from carnas_nni import CarnasError, load_dataset
from carnas_nni.data.molecules import featurise

# Methane, methanol and water, twice; the second task has gaps.
ATOMS = "5,0,4,5,4,0,2,0,0\n5,1,4,5,3,0,2,0,0\n7,0,2,5,1,0,2,0,0\n7,0,2,5,2,0,2,0,0\n"
OGB = {
    "raw/node-feat": ATOMS * 2,
    "raw/num-node-list": "1\n2\n1\n" * 2,
    "raw/num-edge-list": "0\n1\n0\n" * 2,
    "raw/edge": "0,1\n" * 2,
    "raw/edge-feat": "0,0,0\n" * 2,
    "raw/graph-label": "0,1\n1,\n0,\n1,0\n0,1\n1,1\n",
    "mapping/mol": "a,b,smiles,mol_id\n" + ",,C,\n,,CO,\n,,O,\n" * 2,
    "split/scaffold/train": "0\n1\n",
    "split/scaffold/valid": "2\n3\n",
    "split/scaffold/test": "4\n5\n",
}


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def ogb_zip(files):
    return zipped({f"clintox/{name}.csv.gz": gzip.compress(text.encode()) for name, text in files.items()})


@pytest.fixture
def root(tmp_path, monkeypatch):
    """An empty CARNAS_DATA, with downloads sent to a closed port on loopback."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        point_at(closed.getsockname()[1], monkeypatch)
        monkeypatch.setenv("CARNAS_DATA", str(tmp_path / "sets"))
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield tmp_path / "sets"


def point_at(port, monkeypatch):
    for variable in ("CARNAS_OGB_URL", "CARNAS_TU_URL"):
        monkeypatch.setenv(variable, f"http://127.0.0.1:{port}")


@pytest.fixture
def served(root, monkeypatch):
    """The files on a loopback server, by path. Each is served once; `cut` in its place breaks off."""
    files = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            content = files.pop(self.path, None)
            self.send_response(404 if content is None else 200)
            self.send_header("Content-Length", str(999 if content == b"cut" else len(content or b"")))
            self.end_headers()
            self.wfile.write(content or b"")

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        point_at(server.server_port, monkeypatch)
        yield files
        server.shutdown()


def test_an_ogb_set_is_fetched_once(root, served):
    served["/clintox.zip"] = ogb_zip(OGB)
    first, second = load_dataset("ogbg-molclintox"), load_dataset("ogbg-molclintox")
    assert first.digest == second.digest
    assert [path.name for path in root.iterdir()] == ["ogbg_molclintox"]
    fresh = featurise(first.smiles, first.schema.featuriser).graphs
    assert all(torch.equal(getattr(first.graphs, k), getattr(fresh, k)) for k in ("x", "edge_index", "edge_attr"))
    assert (first.schema.task.names, first.graphs.y.isnan().sum()) == (("a", "b"), 2)
    assert load_dataset("ogbg-molclintox", targets="a").graphs.y.tolist() == [[0], [1]] * 3


def test_a_tu_set_is_fetched(root, served):
    served["/MUTAG.zip"] = zipped({f"MUTAG/{name}": text for name, text in tu_files("MUTAG").items()})
    assert load_dataset("mutag").graphs.node_counts.tolist() == list(range(2, 14))
    assert (root / "MUTAG/MUTAG_A.txt").is_file()


@pytest.mark.parametrize(
    "content",
    [None, b"cut", b"<html>Log in</html>", ogb_zip(OGB | {"raw/edge": "0,1\n"}), ogb_zip({"raw/edge": "0,1\n"})],
    ids=["404", "cut", "page", "inconsistent", "incomplete"],
)
def test_a_failed_download_leaves_nothing(root, served, content):
    served["/clintox.zip"] = content
    with pytest.raises(CarnasError, match="download failed"):
        load_dataset("ogbg-molclintox")
    assert not list(root.iterdir())


def test_offline_the_error_says_what_to_put_where(root):
    with pytest.raises(CarnasError, match="no connection") as caught:
        load_dataset("ogbg-mollipo")
    assert f"{os.environ['CARNAS_OGB_URL']}/lipophilicity.zip" in str(caught.value)
    assert str(root / "ogbg_mollipo") in str(caught.value)


@pytest.mark.parametrize(("name", "meant"), [("ogbg-molsidr", "ogbg-molsider"), ("PROTEIN", "PROTEINS")])
def test_an_unknown_name_gets_the_nearest(root, name, meant):
    with pytest.raises(CarnasError, match=f"Did you mean '{meant}'"):
        load_dataset(name)


def test_a_tu_folder_equals_pygs_reading(root):
    folder = write_tu(root / "TOY", tu_files())
    ours, (theirs, slices, _) = load_dataset(folder), read_tu_data(str(folder), "TOY")
    assert torch.equal(ours.graphs.edge_index, theirs.edge_index)
    assert torch.equal(ours.graphs.edge_ptr, slices["edge_index"])
    assert torch.equal(ours.graphs.x[:, 0], theirs.x.argmax(1) + 1)
    assert torch.equal(ours.graphs.y[:, 0].long(), theirs.y)
    assert load_dataset("TOY").digest == ours.digest


@pytest.mark.parametrize(
    ("part", "line", "message"),
    [
        ("A", "1, 3", "line 157: the edge joins two graphs"),
        ("A", "0, 1", "from 1 to 90"),
        ("A", "x, y", "TOY_A.txt is damaged"),
        ("graph_indicator", "1", "in order"),
        ("graph_labels", "1", "13 lines"),
    ],
)
def test_a_faulty_tu_folder_is_refused(tmp_path, part, line, message):
    files = tu_files()
    files[f"TOY_{part}.txt"] += line + "\n"
    with pytest.raises(CarnasError, match=message):
        load_dataset(write_tu(tmp_path / "toy", files))


def test_stored_bace_equals_its_smiles(public_data):
    dataset = load_dataset("ogbg-molbace")
    stored, fresh = dataset.part("test"), featurise(dataset.part_smiles("test"), dataset.schema.featuriser).graphs
    assert all(torch.equal(getattr(stored, k), getattr(fresh, k)) for k in ("x", "edge_index", "edge_attr"))
    assert [dataset.part(part).y.sum() for part in dataset.parts] == [480, 130, 81]


def test_mutagenicity_marks_the_edges_of_mutagens(public_data):
    graphs = load_dataset("Mutagenicity").graphs
    marked = torch.repeat_interleave(graphs.edge_counts)[graphs.edge_truth].unique()
    assert (len(graphs), len(marked), graphs.y[marked].sum()) == (4337, 1015, 0)


@pytest.mark.parametrize("options", [{"salts": "largest"}, {"task": "regression"}, {"positive": "0"}])
def test_a_setting_that_a_stored_set_cannot_follow_is_refused(public_data, options):
    with pytest.raises(CarnasError, match="cannot be changed"):
        load_dataset("ogbg-molbace", **options)
