import results
from cells import Cell
from toys import write_molecules

from carnas_nni import search
from carnas_nni.config.settings import Settings
from carnas_nni.config.sources import resolve
from carnas_nni.files import read_json


def test_the_published_tables_are_those_of_the_committed_results():
    page = results.PAGE.read_text()
    assert results.rendered() == page
    assert [name for name in results.TABLES if f"<!-- {name} -->" not in page] == []


def test_a_combination_made_from_cells_is_the_one_that_search_trains(tmp_path):
    table, small = str(write_molecules(tmp_path / "m.csv")), "targets=size,epochs=2,width=8,trees=5"
    cell = Cell(table, "carnas:ensemble=2,fingerprints=true", 1, small)
    assert cell.measure(tmp_path, test=True)["test"] == search(table, progress=False, **cell.given).test


def test_every_result_file_is_in_a_table_and_has_todays_settings():
    cells = {results.result_file(cell): cell for table in results.TABLES.values() for cell in results.cells_of(table)}
    files = sorted(results.RESULTS.rglob("*.json"))
    assert files and set(files) <= cells.keys()
    for path in files:
        cell = cells[path]
        today = resolve(cell.given, cell.data, molecules=cell.data.startswith("ogbg-mol"))
        assert Settings(**read_json(path)["settings"]) == today, path


def test_running_a_table_again_reads_the_test_set_where_its_results_did():
    for name, table in results.TABLES.items():
        for cell in results.cells_of(table):
            assert table.reads_test == ("test" in read_json(results.result_file(cell))), (name, cell)
