from unmask.reports.pages import write_page


def test_text_in_a_page_stays_text(tmp_path):
    pictures = dict.fromkeys(("before.wav", "after.wav", "removed.wav"), b"")
    values = {"pictures": pictures, "shown_s": None, "command": ""}
    write_page(tmp_path / "a.html", "demo_recording.html", name="<b>café</b>", **values)
    assert "&lt;b&gt;café&lt;/b&gt;" in (tmp_path / "a.html").read_text(encoding="utf-8")
