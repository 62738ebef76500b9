"""Every request here goes to a server that the test has started on loopback."""

import json
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import pytest

from unmask import UnmaskError
from unmask.listening.answers import Answer, AnswerStore
from unmask.listening.running.server import ListeningServer
from unmask.listening.running.session import Sessions
from unmask.listening.stimulus_set import StimulusSet


def ask(server, path, headers=None, **body):
    connection = HTTPConnection(*server.server_address, timeout=30)
    headers = {"Content-Type": "application/json"} | (headers or {})
    connection.request("POST" if body else "GET", path, json.dumps(body) if body else None, headers)
    with connection.getresponse() as response:
        return response.status, response.read()


def test_a_whole_run_reveals_neither_words_nor_conditions(small_set, serving):
    stimuli = StimulusSet(small_set)
    with serving(small_set) as server:
        assert server.server_address[0] == "127.0.0.1"
        replies = [ask(server, path) for path in ("/", "/listen.js", "/calibration")]
        replies.append(ask(server, "/level", listener="P1 ", level_db=-10))
        for trial, stimulus in enumerate(stimuli.trials(1)):
            replies.append(ask(server, "/play", listener="p1", trial=trial))
            assert replies[-1][1] == (small_set / stimulus.file).read_bytes()
            replies.append(ask(server, "/answer", listener="p1", trial=trial, text="x"))
            assert AnswerStore(stimuli).find("p1").answers[trial] == Answer("x")
        assert ask(server, "/play", listener="p1", trial=5)[0] == 409
        for path in "/transcripts.csv", "/settings.json", f"/{stimulus.file}", "/../set/lists.csv":
            assert ask(server, path)[0] == 404
    assert {status for status, _ in replies} == {200}
    sent = b"".join(content for _, content in replies)
    texts = [item.transcript for item in stimuli.plan.practice + stimuli.plan.sentences]
    for secret in *texts, "unprocessed", "snr", *(one.file[8:] for one in stimuli.stimuli):
        assert secret.encode() not in sent


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://example.invalid"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Host": "example.invalid"},
        {"Host": "localhost.example.invalid"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_other_sites_are_refused(small_set, serving, headers):
    with serving(small_set) as server:
        assert ask(server, "/calibration", headers)[0] == 403
        assert ask(server, "/level", headers, listener="p1", level_db=0)[0] == 403
    assert not (small_set / "answers").exists()


def test_bad_requests_change_nothing(small_set, serving):
    with serving(small_set) as server:
        form = {"Content-Type": "text/plain"}
        assert ask(server, "/level", form, listener="p1", level_db=0)[0] == 403
        for code, level_db in ("../p1", 0), ("", 0), ("p1", 6), ("p1", float("nan")), ("p1", "0"):
            assert ask(server, "/level", listener=code, level_db=level_db)[0] == 400
        assert ask(server, "/play", listener="p1", trial=0)[0] == 409
        assert ask(server, "/state", listener="p1")[0] == 200
        with pytest.raises(UnmaskError, match="--port"):
            ListeningServer(small_set, server.port)
    assert not (small_set / "answers").exists()


def test_a_sentence_plays_once_and_its_first_answer_stays(small_set, serving):
    def play(trial):
        return ask(server, "/play", listener="p1", trial=trial)[0]

    def answer(trial, text):
        return ask(server, "/answer", listener="p1", trial=trial, text=text)[0]

    with serving(small_set) as server, ThreadPoolExecutor(4) as tabs:
        ask(server, "/level", listener="p1", level_db=-10)
        assert (answer(0, "early"), play(1)) == (409, 409)
        assert sorted(tabs.map(play, [0] * 4)) == [200, 409, 409, 409]
    with serving(small_set) as server:
        assert play(0) == 409
        assert [answer(0, text) for text in ("a", "a", "b")] == [200, 200, 409]
        assert ask(server, "/level", listener="p1", level_db=-12)[0] == 200
        assert play(1) == 200
        assert ask(server, "/level", listener="p1", level_db=0)[0] == 409
    listener = AnswerStore(StimulusSet(small_set)).find("p1")
    assert (listener.answers, listener.level_db) == ({0: Answer("a")}, -12)


def test_listeners_take_the_least_used_list(small_set):
    stimuli = StimulusSet(small_set)
    for code in "abc":
        Sessions(stimuli).set_level(code, 0)
    assert [listener.list_number for listener in AnswerStore(stimuli).all()] == [1, 2, 1]


def test_a_half_written_line_loses_no_other_answer(small_set):
    stimuli = StimulusSet(small_set)
    sessions, path = Sessions(stimuli), small_set / "answers/listener-p1.jsonl"
    sessions.set_level("p1", 0)
    for trial, text in enumerate(["é\u2028\n", "second"]):
        sessions.play("p1", trial)
        sessions.answer("p1", trial, text, False)
    whole = path.read_bytes()
    for lost in 2, 30, 70:
        path.write_bytes(whole[:-lost])
        assert sessions.state("p1")["trial"] == 1
        sessions.answer("p1", 1, "again", False)
        listener = AnswerStore(stimuli).find("p1")
        assert listener.answers == {0: Answer("é\u2028\n"), 1: Answer("again")}
        assert listener.damaged_lines == 1


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version": 1', '"version": 2', "upgrade unmask"),
        ('"set": "', '"set": "0', "another set"),
        ('"p1"', '"p2"', "copy or was renamed"),
        ("{", "", "first line"),
    ],
)
def test_foreign_answers_are_refused(small_set, old, new, cause):
    stimuli, path = StimulusSet(small_set), small_set / "answers/listener-p1.jsonl"
    Sessions(stimuli).set_level("p1", 0)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(UnmaskError, match=cause):
        Sessions(stimuli)
