from scripts.write_reference import PAGE, page


def test_the_reference_page_is_current():
    assert PAGE.read_text() == page(), "run scripts/write_reference.py"
