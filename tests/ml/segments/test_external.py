import io
import zipfile

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper
from scipy.special import softmax

from ml.segments.external import OnnxSegmenter
from ml.segments.probabilities import BadModel, read_probabilities

P = softmax(np.random.default_rng(0).normal(size=(3, 6, 8)), axis=0).astype(np.float32)
NAMES = ["background", "door", "wheel"]


def npz(*unnamed, **arrays):
    file = io.BytesIO()
    np.savez_compressed(file, *unnamed, **arrays)
    return file.getvalue()


@pytest.mark.parametrize(
    "array",
    [P, P[None], P.transpose(1, 2, 0), P.astype(np.float16), P.astype(">f8"), (P * 255).astype(np.uint8)],
)
def test_each_layout_and_type_gives_the_same_probabilities(array):
    for data, expected in ((npz(array), None), (npz(probabilities=array, classes=NAMES, other=[1]), NAMES)):
        probabilities, names = read_probabilities(data)
        assert (probabilities.dtype, names) == (np.float32, expected)
        assert probabilities == pytest.approx(P, abs=0.01)
        assert probabilities.sum(axis=0) == pytest.approx(1)


def test_large_probabilities_are_shrunk():
    left = np.tile(np.arange(1536) < 512, (100, 1))
    probabilities, _ = read_probabilities(npz(np.stack([left, ~left]).astype(np.float16)))
    assert probabilities.shape == (2, 50, 768)
    assert (probabilities[0] == (np.arange(768) < 256)).all()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"text", "not a readable"),
        (npz(P)[:-30], "not a readable"),
        (npz(P, P), "called `probabilities`"),
        (npz(np.array([{}], object)), "pickled"),
        (npz(P, classes=np.array(NAMES, object)), "pickled"),
        (npz(P, classes=NAMES[:2]), "2 names"),
        (npz(P, classes=["a", "b", "a"]), "twice"),
        (npz(P[0]), "shape"),
        (npz(P.astype(int)), "int64"),
        (npz(np.where(P > 0.5, np.nan, P)), "NaN"),
        (npz(np.log(P)), "softmax"),
        (npz(P / 2), "sum to 1"),
        (npz(np.full((4, 6, 4), 0.25)), "could both be"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_probabilities_are_refused_with_the_cause(data, cause):
    with pytest.raises(BadModel, match=cause):
        read_probabilities(data)


def test_a_huge_array_is_refused_from_its_header():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive, archive.open("probabilities.npy", "w") as entry:
        header = {"descr": "<f4", "fortran_order": False, "shape": (70, 30_000, 40_000)}
        np.lib.format.write_array_header_1_0(entry, header)
    with pytest.raises(BadModel, match="limit"):
        read_probabilities(file.getvalue())


def model(*nodes, shape=(1, 3, "h", "w"), classes=None, tensors=(), functions=()):
    """By default its logits are the pixels: red is class 0, green 1 and blue 2."""
    graph = helper.make_graph(
        nodes or [helper.make_node("Identity", ["x"], ["y"])],
        "segmenter",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
        tensors,
    )
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("own", 1)]
    made = helper.make_model(graph, opset_imports=opsets, ir_version=9, functions=functions)
    helper.set_model_props(made, {"classes": classes} if classes else {})
    return made.SerializeToString()


def function(node):
    return helper.make_function("own", "Block", ["x"], ["y"], [node], [helper.make_opsetid("", 17)])


SOFTMAX = helper.make_node("Softmax", ["x"], ["y"], axis=1)
CALL = helper.make_node("Block", ["x"], ["y"], domain="own")


@pytest.mark.parametrize(
    ("data", "size"),
    [
        (model(), (256, 512)),
        (model(shape=(1, 3, 20, 30)), (20, 30)),
        (model(SOFTMAX, shape=("n", 3, "h", "w")), (256, 512)),
        (model(CALL, functions=[function(SOFTMAX)]), (256, 512)),
    ],
    ids=["logits", "fixed", "probabilities", "function"],
)
def test_a_model_sees_rgb_from_0_to_1_and_gives_probabilities(data, size):
    rgb = np.zeros((300, 600, 3), np.uint8)
    rgb[:, :300, 0] = rgb[:, 300:, 2] = 255
    probabilities = OnnxSegmenter(data)(rgb)
    assert probabilities.shape == (3, *size)
    assert probabilities[:, 0, 0] == pytest.approx(softmax([1, 0, 0]))
    assert probabilities[:, 0, -1] == pytest.approx(softmax([0, 0, 1]))


def test_a_model_names_its_classes_in_its_metadata():
    named = OnnxSegmenter(model(classes='["background", "door", "wheel"]'))
    assert (named.channels, named.names, OnnxSegmenter(model()).names) == (3, NAMES, None)


def test_external_data_is_refused_wherever_it_is(tmp_path):
    (tmp_path / "weights.bin").write_bytes(bytes(4))
    tensor = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[1], data_location=TensorProto.EXTERNAL)
    tensor.external_data.add(key="location", value=str(tmp_path / "weights.bin"))
    constant = helper.make_node("Constant", [], ["y"], value=tensor)
    branch = helper.make_graph([constant], "branch", [], [])
    for data in (
        model(tensors=[tensor]),
        model(constant),
        model(helper.make_node("If", ["x"], ["y"], then_branch=branch, else_branch=branch)),
        model(CALL, functions=[function(constant)]),
    ):
        with pytest.raises(BadModel, match="another file"):
            OnnxSegmenter(data)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "not an ONNX"),
        (model()[:40], "not an ONNX"),
        (model(CALL), "custom operator own.Block"),
        (model(helper.make_node("Unheard", ["x"], ["y"])), "cannot load"),
        (model(shape=(1, 64, 64, 3)), "one float32 input"),
        (model(shape=(1, 3, 9000, 9000)), "at most 2048"),
        (model(helper.make_node("ReduceMax", ["x"], ["y"], axes=[1])), "2 to 255 classes"),
        (model(helper.make_node("Acosh", ["x"], ["y"])), "NaN"),
        (
            model(
                helper.make_node("Reshape", ["x", "s"], ["y"]),
                tensors=[numpy_helper.from_array(np.array([7]), "s")],
            ),
            "failed on",
        ),
        (model(classes='["a", "b"]'), "names 2 classes"),
        (model(classes="a, b, c"), "JSON list"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_model_is_refused_with_the_cause(data, cause):
    with pytest.raises(BadModel, match=cause):
        OnnxSegmenter(data)
