"""A model file is only data: its network reads no other file, and has a limit of memory."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Barrier

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import unmask
from unmask import UnmaskError
from unmask.estimators.onnx_graph import check_structure
from unmask.estimators.onnx_runtime import open_session
from unmask.models.file import SHIPPED

onnx = pytest.importorskip("onnx", reason="needs the train extra, to build graphs")
node, FLOAT = onnx.helper.make_node, onnx.TensorProto.FLOAT
HISS = np.random.default_rng(0).normal(0, 0.1, 32000)


def graph_of(nodes, *tensors, **constants):
    """A network whose mask is the magnitudes times the mean of the value named `x`."""
    ending = [
        node("ReduceMean", ["x"], ["mean"], keepdims=0),
        node("Mul", ["magnitudes", "mean"], ["mask"]),
    ]
    ports = [
        [onnx.helper.make_tensor_value_info(name, FLOAT, ["frames", 1, 257])]
        for name in ("magnitudes", "mask")
    ]
    weights = [onnx.numpy_helper.from_array(np.array(v), name) for name, v in constants.items()]
    graph = onnx.helper.make_graph([*nodes, *ending], "g", *ports, [*weights, *tensors])
    opsets = [onnx.helper.make_opsetid("", 17), onnx.helper.make_opsetid("com.microsoft", 1)]
    model = onnx.helper.make_model(graph, opset_imports=opsets, ir_version=8)
    return np.frombuffer(model.SerializeToString(), np.uint8)


def external():
    tensor = onnx.TensorProto(name="x", dims=[1], data_type=FLOAT, data_location=1)
    tensor.external_data.add(key="location", value="notes.bin")
    return tensor


def sparse():
    parts = np.float32([1]), np.int64([0])
    return onnx.helper.make_sparse_tensor(*map(onnx.numpy_helper.from_array, parts), [10**9])


ONE = np.float32(1)
FRAMES = node("Shape", ["magnitudes"], ["frames"], end=1)
BRANCH = onnx.helper.make_graph([], "branch", [], [])
REFUSED = {
    "external weights": (graph_of([], external()), "other files"),
    "external constant": (graph_of([node("Constant", [], ["x"], value=external())]), "other files"),
    "sparse": (graph_of([node("Constant", [], ["x"], sparse_value=sparse())]), "sparse"),
    "loop": (graph_of([node("Loop", ["", ""], ["x"], body=BRANCH)]), "loop"),
    "text": (graph_of([node("Cast", ["one"], ["x"], to=8)], one=ONE), "text"),
    "foreign": (graph_of([node("Gelu", ["a"], ["x"], domain="com.microsoft")], a=ONE), "standard"),
    "constant": (graph_of([node("ConstantOfShape", ["n"], ["x"])], n=[2**29]), "512 MB"),
    "expand": (graph_of([node("Expand", ["one", "n"], ["x"])], one=ONE, n=[2**40]), "512 MB"),
    "broadcast": (
        graph_of(
            [
                node("ConstantOfShape", ["tall"], ["a"]),
                node("Transpose", ["a"], ["b"]),
                node("Add", ["a", "b"], ["x"]),
            ],
            tall=[30_000, 1],
        ),
        "512 MB",
    ),
    "many": (
        graph_of(
            [
                node("ConstantOfShape", ["n"], ["x0"]),
                *(node("Neg", [f"x{n}"], [f"x{n + 1}"]) for n in range(40)),
                node("Neg", ["x40"], ["x"]),
            ],
            n=[2**23],
        ),
        "512 MB",
    ),
    "only on longer audio": (
        graph_of(
            [
                FRAMES,
                node("Concat", ["frames"] * 5, ["n"], axis=0),
                node("ConstantOfShape", ["n"], ["x"]),
            ]
        ),
        "512 MB",
    ),
}


@pytest.fixture
def model_file(tmp_path):
    """Put a graph in the place of the one in a copy of the shipped model."""

    def make(graph):
        from unmask.estimators.windowed_network import WindowedNetwork
        from unmask.features.spectrum import Spectrum
        from unmask.filterbanks.stft import Stft

        model = unmask.Model(Spectrum(Stft()), WindowedNetwork(graph_of([], x=ONE)), Stft())
        object.__setattr__(model, "estimator", replace(model.estimator, graph=graph))
        unmask.save_model(model, tmp_path / "model.unmask")
        return tmp_path / "model.unmask"

    return make


@pytest.mark.parametrize("case", REFUSED)
def test_a_graph_that_is_more_than_data_is_refused(model_file, tmp_path, monkeypatch, case):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.bin").write_bytes(ONE.tobytes())
    graph, words = REFUSED[case]
    path = model_file(graph)
    with pytest.raises(UnmaskError, match=words):
        unmask.enhance(HISS, 16000, path)
    assert unmask.enhance(HISS, 16000, model_file(graph_of([], x=ONE))).any()


@pytest.mark.parametrize("name", sorted(path.stem for path in SHIPPED.glob("*.unmask")))
def test_a_copy_of_a_shipped_model_passes_the_checks(tmp_path, name):
    (copy := tmp_path / "copy").write_bytes((SHIPPED / f"{name}.unmask").read_bytes())
    np.testing.assert_array_equal(*(unmask.enhance(HISS, 16000, one) for one in (copy, name)))


def test_threads_that_together_pass_the_limit_take_turns():
    nodes = [
        FRAMES,
        node("Concat", ["frames", "wide"], ["n"], axis=0),
        node("Expand", ["one", "n"], ["x"]),
    ]
    session, start = open_session(graph_of(nodes, one=ONE, wide=[2**18])), Barrier(8)

    def run(_):
        start.wait()
        return session.run(["mask"], {"magnitudes": np.ones((120, 1, 257), np.float32)})[0]

    with ThreadPoolExecutor(8) as pool:
        assert all(mask.min() > 0 for mask in pool.map(run, range(8)))


@settings(max_examples=300)
@given(st.integers(0, 300), st.binary(max_size=4))
def test_damage_gives_a_clear_error_or_the_names_that_onnx_reads(place, noise):
    graph = REFUSED["broadcast"][0].tobytes()
    graph = graph[:place] + noise + graph[place + len(noise) :]
    try:
        names, nodes = check_structure(graph), onnx.load_from_string(graph).graph.node
    except (UnmaskError, pytest.importorskip("google.protobuf.message").DecodeError):
        return
    read = [name for one in nodes for name in one.output if name]
    assert names == [name.encode() if isinstance(name, str) else name for name in read]
