import results


def test_the_published_tables_are_those_of_the_committed_results():
    page = results.PAGE.read_text()
    assert results.rendered() == page
    assert [name for name in results.TABLES if f"<!-- {name} -->" not in page] == []
