"""Every request here goes to a server that the test has started on loopback."""

import json
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import pytest

from unmask import UnmaskError
from unmask.listening.answers import Answer, AnswerStore
from unmask.listening.running.server import ListeningServer
from unmask.listening.running.session import NotSeated, Sessions
from unmask.listening.stimulus_set import StimulusSet


def ask(server, path, headers=None, **body):
    body = {"sitting": "seat"} | body if "listener" in body else body
    connection = HTTPConnection(*server.server_address, timeout=30)
    headers = {"Content-Type": "application/json"} | (headers or {})
    connection.request("POST" if body else "GET", path, json.dumps(body) if body else None, headers)
    with connection.getresponse() as response:
        return response.status, response.read()


def test_a_whole_run_reveals_neither_words_nor_conditions(small_set, serving):
    stimuli = StimulusSet(small_set)
    with serving(small_set) as server:
        assert server.server_address[0] == "127.0.0.1"
        replies = [
            ask(server, path) for path in ("/", "/listen.js", "/experimenter", "/calibration")
        ]
        replies.append(ask(server, "/enter", listener="P1 ", is_new=True))
        replies.append(ask(server, "/level", listener="p1", level_db=-10))
        for trial, stimulus in enumerate(stimuli.trials(1)):
            replies.append(ask(server, "/sound", listener="p1", trial=trial))
            assert replies[-1][1] == (small_set / stimulus.file).read_bytes()
            replies.append(ask(server, "/play", listener="p1", trial=trial))
            replies.append(ask(server, "/answer", listener="p1", trial=trial, text="x"))
            assert AnswerStore(stimuli).find("p1").answers[trial] == Answer("x")
        assert ask(server, "/play", listener="p1", trial=5)[0] == 409
        for path in "/transcripts.csv", "/settings.json", f"/{stimulus.file}", "/../set/lists.csv":
            assert ask(server, path)[0] == 404
    assert {status for status, _ in replies} == {200}
    sent = b"".join(content for _, content in replies)
    texts = [item.transcript for item in stimuli.plan.practice + stimuli.plan.sentences]
    for secret in (
        *texts,
        "unprocessed",
        "snr",
        server.key,
        *(one.file[8:] for one in stimuli.stimuli),
    ):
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
        assert ask(server, "/enter", headers, listener="p1", is_new=True)[0] == 403
    assert not (small_set / "answers").exists()


def test_bad_requests_change_nothing(small_set, serving, sit):
    sit(small_set, "p1")
    before = {path: path.read_bytes() for path in small_set.glob("answers/*")}
    with serving(small_set) as server:
        form = {"Content-Type": "text/plain"}
        assert ask(server, "/level", form, listener="p1", level_db=0)[0] == 403
        for code, level_db in ("../p1", 0), ("", 0), ("p1", 6), ("p1", float("nan")), ("p1", "0"):
            assert ask(server, "/level", listener=code, level_db=level_db)[0] == 400
        assert ask(server, "/level", listener="p2", level_db=0)[0] == 401
        assert ask(server, "/state", listener="p1")[0] == 200
        with pytest.raises(UnmaskError, match="--port"):
            ListeningServer(small_set, server.port)
    assert {path: path.read_bytes() for path in small_set.glob("answers/*")} == before


def test_a_sentence_plays_once_and_its_first_answer_stays(small_set, serving, sit):
    def send(path, trial, **values):
        return ask(server, path, listener="p1", trial=trial, **values)[0]

    sit(small_set, "p1")
    with serving(small_set) as server, ThreadPoolExecutor(4) as retries:
        assert (send("/answer", 0, text="early"), send("/sound", 1), send("/play", 1)) == (409,) * 3
        assert {*retries.map(send, ["/play"] * 4, [0] * 4)} == {200}
    with serving(small_set) as server:
        assert send("/sound", 0) == 409
        assert [send("/answer", 0, text=text) for text in ("a", "a", "b")] == [200, 200, 409]
        assert ask(server, "/level", listener="p1", level_db=-12)[0] == 200
        assert send("/play", 1) == 200
        assert ask(server, "/level", listener="p1", level_db=0)[0] == 409
    listener = AnswerStore(StimulusSet(small_set)).find("p1")
    assert (listener.answers, listener.level.level_db) == ({0: Answer("a")}, -12)
    assert (small_set / "answers/listener-p1.jsonl").read_text().count('"played"') == 2


def test_a_code_belongs_to_one_person_from_the_moment_that_it_is_entered(small_set):
    sessions = Sessions(StimulusSet(small_set))
    for _ in range(2):
        sessions.enter("m3", "first", is_new=True)
    with pytest.raises(NotSeated, match="another code"):
        sessions.enter("M3", "second", is_new=True)
    with pytest.raises(NotSeated, match="No test has been started as m03"):
        sessions.enter("m03", "second", is_new=False)
    with pytest.raises(NotSeated):
        sessions.set_level("m3", "second", 0)


def test_a_replaced_sitting_can_only_answer_what_it_has_heard(small_set, sit):
    sessions = sit(small_set, "p1")
    sessions.play("p1", "seat", 0)
    sessions.draft("p1", "seat", 0, Answer("half"))
    sessions.draft("p1", "seat", 0, Answer("half a", interrupted=True))
    state = sessions.enter("p1", "later", is_new=False)
    assert state["draft"] == {"text": "half a", "interrupted": False}
    with pytest.raises(NotSeated, match="answers are saved"):
        sessions.answer("p1", "seat", 0, Answer("half a word"))
    sessions.play("p1", "later", 1)
    with pytest.raises(NotSeated):
        sessions.answer("p1", "seat", 1, Answer("not mine"))
    assert AnswerStore(StimulusSet(small_set)).find("p1").answers == {0: Answer("half a word")}


def test_only_the_key_opens_the_experimenters_view(small_set, serving, sit):
    sit(small_set, "p1", ["", "one", "two"])
    with serving(small_set) as server:
        assert ask(server, "/overview")[0] == 404
        assert ask(server, "/overview", listener="p1")[0] == 400
        for key in "", "é", server.key[:-1]:
            assert ask(server, "/overview", key=key)[0] == 401
            assert ask(server, "/calibrate", key=key, measured_db_spl=70, level_db_spl=60)[0] == 401
        assert server.sessions.calibration is None
        status, content = ask(server, "/overview", key=server.key.upper())
    assert status == 200 and "2 of 4" in json.loads(content)["progress"]


def test_listeners_take_the_least_used_list(small_set, sit):
    for code in "abc":
        sit(small_set, code)
    assert [one.list_number for one in AnswerStore(StimulusSet(small_set)).all()] == [1, 2, 1]


def test_a_half_written_line_loses_no_other_answer(small_set, sit):
    stimuli, path = StimulusSet(small_set), small_set / "answers/listener-p1.jsonl"
    sessions = sit(small_set, "p1", ["é\u2028\n", "second"])
    whole = path.read_bytes()
    for lost in 2, 30, 70:
        path.write_bytes(whole[:-lost])
        assert sessions.state("p1", "seat")["trial"] == 1
        sessions.answer("p1", "seat", 1, Answer("again"))
        listener = AnswerStore(stimuli).find("p1")
        assert listener.answers == {0: Answer("é\u2028\n"), 1: Answer("again")}
        assert listener.damaged_lines == 1


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version": 2', '"version": 3', "upgrade unmask"),
        ('"set": "', '"set": "0', "another set"),
        ('"p1"', '"p2"', "copy or was renamed"),
        ("{", "", "first line"),
    ],
)
def test_foreign_answers_are_refused(small_set, sit, old, new, cause):
    stimuli, path = StimulusSet(small_set), small_set / "answers/listener-p1.jsonl"
    sit(small_set, "p1")
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(UnmaskError, match=cause):
        Sessions(stimuli)
