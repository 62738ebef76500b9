from unmask.reports.pages import write_page


def test_text_in_a_page_stays_text(tmp_path):
    values = {"examples": [], "means": {}, "snr_db": 0, "sentences": 0}
    write_page(tmp_path / "a.html", "demo.html", noise="<b>café</b>", **values)
    assert "&lt;b&gt;café&lt;/b&gt;" in (tmp_path / "a.html").read_text(encoding="utf-8")
