import gzip
import json

import openpyxl
import pandas as pd
import pytest
from data.samples import ACID, MOLECULES, write_csv

from carnas_nni import CarnasError, load_dataset

PLAIN = "vendor,Smiles,active,note\n" + "".join(f"acme,{s},{y},as sent\n" for s, y in zip(MOLECULES, ACID, strict=True))
FORMS = {
    "plain": PLAIN,
    "bom": "\ufeff" + PLAIN,
    "semicolons": "\ufeff" + PLAIN.replace(",", ";").replace("as sent", "wet, brown, old"),
    "tabs": PLAIN.replace(",", "\t"),
    "quotes": PLAIN.replace("as sent", '"a, ""b""\nc"'),
    "spaces": PLAIN.replace(",", ", ").replace("as sent", '"a, b"'),
    "crlf": PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "title": "SMILES export, week 3\nFormat,SMILES\n\n" + PLAIN,
    "blank rows": PLAIN.replace("\n", "\n\n  \n,,,\n"),
    "trailing separator": PLAIN.replace("\n", ",\n"),
    "short rows": PLAIN.replace(",as sent", ""),
    "qualified name": PLAIN.replace("Smiles", "canonical_smiles"),
    "vague name": PLAIN.replace("Smiles", "mol"),
}


def assert_is_the_sample(dataset):
    assert list(dataset.smiles) == MOLECULES
    assert dataset.graphs.y.flatten().tolist() == ACID


def load_text(tmp_path, text, name="t.csv", **options):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_dataset(tmp_path / name, **options)


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_one_table(tmp_path, form):
    dataset = load_text(tmp_path, FORMS[form])
    assert_is_the_sample(dataset)
    assert dataset.schema.task.names == ("active",)


def test_other_containers(tmp_path):
    assert_is_the_sample(load_text(tmp_path, gzip.compress(PLAIN.encode()), "T.CSV.GZ"))
    assert_is_the_sample(load_text(tmp_path, PLAIN.encode("utf-16"), encoding="utf-16"))
    assert_is_the_sample(load_dataset(write_csv(tmp_path / "t.smi", " ", smiles=MOLECULES, y=ACID)))
    assert_is_the_sample(load_dataset(pd.DataFrame({"SMILES": MOLECULES, "y": list(map(bool, ACID))})))
    assert_is_the_sample(load_text(tmp_path, PLAIN.replace("Smiles", "x"), smiles_column="X"))


def test_a_workbook_is_searched_for_its_table(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "t.xlsx"
    book.active.append(["Read me"])
    sheet = book.create_sheet("assay")
    for row in [["Assay 12"], [], [None, "smiles", "y"], *zip([None] * 60, MOLECULES, ACID, strict=True)]:
        sheet.append(row)
    book.save(path)
    assert_is_the_sample(load_dataset(path))
    book.create_sheet("old").append(["smiles", "y"])
    book.save(path)
    with pytest.raises(CarnasError, match="'assay', 'old'"):
        load_dataset(path)
    assert_is_the_sample(load_dataset(path, sheet="assay"))


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("t.csv", "", {}, "is empty"),
        ("t.csv", "smiles,y\n", {}, "no rows"),
        ("t.csv", "a;b\n1;2\n", {}, "columns are: 'a', 'b'.*--smiles-column"),
        ("t.csv", "smiles_a,smiles_b,y\nC,C,1\n", {}, "several SMILES columns"),
        ("t.csv", "smiles,y,y\nC,1,0\n", {}, "2 columns called 'y'"),
        ("t.csv", "smiles,mw,pIC50\nC,16.1,5.5\n", {}, "--targets from: 'mw', 'pIC50'"),
        ("t.csv", "smiles\nC\n", {}, "no label column"),
        ("t.csv", 'smiles,y\nC,1\n"CC,1\nCCC,0\n', {}, "line 3.*quote"),
        ("t.csv", "smiles,y,note\nC,1,\nCC,1,5,\n", {}, "line 3: the row has 4 cells"),
        ("t.csv", "smiles,y\nC," + "1" * 10**6, {}, "line 2: the limit"),
        ("t.csv", "smiles," + ",".join(f"t{i}" for i in range(2001)) + "\nC" + ",1" * 2001, {}, "limit is 2,000"),
        ("t.csv", "smiles,y,name\nC,1,\xe9\n".encode("cp1252"), {}, "encoding=cp1252"),
        ("t.csv.gz", gzip.compress(PLAIN.encode(), mtime=0)[:-30], {}, "Cannot read"),
        ("t.xlsx", PLAIN, {}, "xlsx workbook"),
        ("t.pt", b"\x80\x04.", {}, "pickle"),
        ("t.json", "[1]", {}, "not a DrugOOD file"),
        ("t.csv", PLAIN, {"targets": "activ"}, "Did you mean 'active'"),
        ("t.csv", PLAIN, {"targets": "smiles"}, "holds the SMILES"),
        ("t.csv", PLAIN, {"split": "scafold"}, "Did you mean 'scaffold'"),
        ("t.csv", PLAIN, {"smiles_column": "smils"}, "Did you mean 'Smiles'"),
        ("t.csv", PLAIN, {"target": "active"}, "Did you mean 'targets'"),
        ("t.csv", PLAIN, {"metric": "rmse"}, "does not fit a binary task"),
        ("t.csv", PLAIN, {"encoding": "klingon"}, "not an encoding"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals_name_the_cause(tmp_path, name, content, options, message):
    with pytest.raises(CarnasError, match=message):
        load_text(tmp_path, content, name, **options)


def test_bad_rows_are_listed_and_stop_training_unless_skipped(tmp_path):
    text = PLAIN + "a,c1ccc,1,\n\nb,,0,\nc,FC(F)(F)(F)F,1,\nd,CCO,>10,\n"
    with pytest.raises(CarnasError, match=r"(?s)4 of 64.*line 62.*line 64.*line 65.*line 66.*--skip-invalid"):
        load_text(tmp_path, text)
    skipped = load_text(tmp_path, text, skip_invalid=True)
    assert skipped.digest == load_text(tmp_path, PLAIN).digest
    assert any("line 65" in note for note in skipped.notes)


@pytest.mark.parametrize(("salts", "atoms", "conflicts"), [("keep", 10, 1), ("largest", 9, 2)])
def test_salts_and_duplicates_are_reported(tmp_path, salts, atoms, conflicts):
    text = PLAIN + "a,OCC,1,\na,CCO,0,\na,NCCc1ccccc1,1,\na,Cl.NCCc1ccccc1,0,\n"
    dataset = load_text(tmp_path, text, salts=salts)
    assert (dataset.graphs.node_counts[-1], dataset.schema.featuriser.salts) == (atoms, salts)
    assert "such as salts: 1;" in " ".join(dataset.notes)
    assert f"{conflicts} with conflicting labels (lines 62, 63" in " ".join(dataset.notes)


def test_drugood_keeps_its_splits(tmp_path):
    records = [
        {"smiles": smiles, "cls_label": y, "reg_label": 5.5 + row, "assay_id": 7, "domain_id": 0}
        for row, (smiles, y) in enumerate(zip(MOLECULES, ACID, strict=True))
    ]
    cuts = {"train": (0, 30), "iid_val": (30, 34), "iid_test": (34, 40), "ood_val": (40, 50), "ood_test": (50, 60)}
    text = json.dumps({"cfg": {}, "statistics": {}, "split": {key: records[a:b] for key, (a, b) in cuts.items()}})
    dataset = load_text(tmp_path, text, "lbap_core_ic50_assay.json")
    for part, key in (("train", "train"), ("valid", "ood_val"), ("test", "ood_test"), ("test_iid", "iid_test")):
        assert dataset.part_smiles(part) == MOLECULES[slice(*cuts[key])]
        assert dataset.part(part).y.flatten().tolist() == ACID[slice(*cuts[key])]
    assert load_text(tmp_path, text, "t.json", task="regression").part("test").y[0] == 55.5
