"""A test behaves on proxies as it does on live objects, and the student's side is not trusted."""

import contextlib

import pytest
from hypothesis import given, settings

from grader.proxy.client import ClientConnection
from grader.proxy.comparisons import GuardPolicy
from grader.proxy.protocol import BoundaryError, Operation
from tests.support.codec import arbitrary_messages
from tests.support.files import ROOT
from tests.support.peers import run_python
from tests.support.proxies import execute_source, run_on_proxies

STACK = """
    class Stack:
        "Last in, first out."
        def __init__(self, *items): self.items = list(items)
        def __len__(self): return len(self.items)
        def __getitem__(self, index): return self.items[index]
        def __repr__(self): return f"Stack{tuple(self.items)}"
        def __enter__(self): return self
        def __exit__(self, *_): self.items.clear()
        def push(self, item): self.items.append(item)
"""
# By name, the student's code and a test that it passes.
CASES = {
    "special_methods": (STACK, "s = Stack(1, 2)\nassert (len(s), s[-1], list(s), repr(s)) == (2, 2, [1, 2], 'Stack(1, 2)')"),
    "context_manager": (STACK, "with Stack(1) as s:\n    assert s\nassert not s"),
    "class_identity": (STACK, "assert isinstance(Stack(), Stack) and type(Stack()) is Stack and Stack.__doc__.startswith('Last')"),
    "attribute_alias": (STACK, "s = Stack()\nitems = s.items\ns.push(1)\nassert items == [1] and s.items is items"),
    "deep_copy": (STACK, "s = Stack(1)\nt = copy.deepcopy(s)\nt.push(2)\nassert (len(s), len(t)) == (1, 2)"),
    "subclass": (STACK, "class Doubler(Stack):\n    def push(self, item): super().push(2 * item)\nd = Doubler()\nd.push(2)\nassert d.items == [4]"),
    "list_in_place": ("def f(x):\n    x.sort()\n    return x", "x = [2, 1]\nassert f(x) is x and x == [1, 2]"),
    "array_in_place": ("def f(x):\n    x *= 2", "x = np.ones(4)\nf(x[:2])\nassert x.tolist() == [2, 2, 1, 1]"),
    "array_view": ("def f(x):\n    return x[1:]", "x = np.zeros(3)\nf(x)[0] = 1\nassert x[1] == 1"),
    "tensor_view": ("def f(x):\n    return x[1:].detach()", "x = torch.zeros(3)\nf(x)[0] = 1\nassert x.tolist() == [0, 1, 0]"),
    "tensor_view_updated": ("def f(x):\n    return x.t()\ndef g(x):\n    x += 1", "x = torch.zeros(2, 3)\ny = f(x)\ng(x)\ng(y)\nassert x.sum() == y.sum() == 12 and not y.is_contiguous()"),
    "frame_in_place": ("def f(t):\n    t['b'] = t.a + 1", "t = pd.DataFrame({'a': [1]})\nf(t)\nassert t.b[0] == 2"),
    "group_by": ("g = pd.DataFrame({'a': [1, 1], 'b': [2, 3]}).groupby('a')", "assert g.b.sum()[1] == 5"),
    "large_array": ("x = np.arange(2_000_000)", "assert isinstance(x, np.ndarray) and x[5] == 5 and np.allclose(x, np.arange(len(x)))"),
    "huge_sparse_matrix": ("m = scipy.sparse.eye(200_000, format='coo')", "assert m.shape == (200_000, 200_000) and m.sum() == m.nnz"),
    "named_tuple": ("import collections\np = collections.namedtuple('P', 'x y')(1, 2)", "assert p == (1, 2) and p.y == 2 and isinstance(p, tuple)"),
    "endless_generator": ("def f():\n    n = 0\n    while True:\n        yield (n := n + 1)", "g = f()\nassert [next(g) for _ in range(600)][-1] == 600"),
    "callback": ("def f(g, x):\n    return g(g(x))", "calls = []\nassert f(lambda x: calls.append(x) or x + 1, 0) == 2 and calls == [0, 1]"),
    "own_exception": ("class Empty(KeyError): pass\ndef f():\n    raise Empty('x')", "with pytest.raises(Empty, match='x') as info:\n    f()\nassert isinstance(info.value, KeyError)"),
    "output": ("def f():\n    print('hi')", "import contextlib, io\nwith contextlib.redirect_stdout(io.StringIO()) as out:\n    f()\nassert out.getvalue() == 'hi\\n'"),
    "random_generator": ("def f(rng):\n    return rng.random()", "rng = np.random.default_rng(0)\nassert f(rng) != f(rng)"),
    "autograd": ("def f(x):\n    return (x * x).sum()", "x = torch.ones(2, requires_grad=True)\nf(x).backward()\nassert x.grad.tolist() == [2, 2]"),
    "torch_module": ("net = torch.nn.Linear(2, 1)", "assert isinstance(net, torch.nn.Module)\nnet(torch.ones(2)).backward()\nassert net.weight.grad.tolist() == [[1, 1]]"),
}  # fmt: skip


@pytest.mark.parametrize(("student_source", "test_source"), CASES.values(), ids=CASES)
def test_proxies_behave_like_live_objects(student_source, test_source):
    execute_source(test_source, execute_source(student_source))
    run_on_proxies(student_source, test_source)


@pytest.mark.parametrize("attribute", ["__globals__", "__closure__", "__code__"])
def test_callback_does_not_expose_the_test(attribute):
    test_source = (
        "secret = 60417\ndef create(n):\n    return lambda: n\nassert f(create(secret)) is None"
    )
    received = run_on_proxies(f"def f(g):\n    return getattr(g, {attribute!r}, None)", test_source)
    assert b"60417" not in received


def test_callback_assertion_hides_its_message():
    student_source = "def f(g):\n    try:\n        g()\n    except AssertionError:\n        pass"
    test_source = "def g():\n    assert False, 60417\nf(g)"
    assert b"60417" not in run_on_proxies(student_source, test_source)


def test_proxy_of_a_library_class_does_not_corrupt_memory():
    script = """
from tests.support import proxies
proxies.IMPORTS = ""
for _ in range(20):
    proxies.run_on_proxies("import argparse; x = argparse.Namespace(n=1)", "assert x.n == 1")
"""
    run_python("-X", "dev", "-c", script, cwd=ROOT)  # with the debug allocator


@settings(max_examples=300)
@given(arbitrary_messages)
def test_malformed_reply_raises_only_a_boundary_error(reply):
    with contextlib.suppress(BoundaryError):
        ClientConnection(lambda _: reply, GuardPolicy()).request(Operation.LIST_GLOBALS)
