"""Generate malformed input for the decoder."""

import json
import struct

from hypothesis import strategies as st

from grader.core import codec
from grader.rpc.protocol import ReplyStatus

_STRINGS = [
    *codec.DECODERS,
    *(status.value for status in ReplyStatus),
    *("<f8", "|O", "|V8", "<U999999", "torch.float32", "torch.load", "int64", "category"),
]


def encode_tree(tree, buffers=b""):
    """Return a message with any JSON `tree`, which may already be bytes."""
    text = tree if isinstance(tree, bytes) else json.dumps(tree).encode()
    return struct.pack("<I", len(text)) + text + buffers


_trees = st.recursive(
    st.sampled_from([*_STRINGS, None, True, -1, 0, 1, 2, 8, 2**40, 0.5, {}]),
    lambda children: st.builds(
        lambda tag, fields: [tag, *fields],
        st.sampled_from(_STRINGS),
        st.lists(children, max_size=5),
    ),
    max_leaves=12,
)
arbitrary_messages = st.binary() | st.builds(encode_tree, _trees, st.binary(max_size=24))
