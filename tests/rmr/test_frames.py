import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from xapp.errors import MessageError
from xapp.ric.rmr import Message
from xapp.ric.rmr.frames import MAX_FRAME_BYTES, FrameSplitter, decode, encode

int32 = st.integers(-(2**31), 2**31 - 1)
messages = st.builds(
    Message,
    type=int32,
    payload=st.binary(max_size=600),
    meid=st.text("abc_019", max_size=31),
    subscription_id=int32,
    transaction_id=st.binary(max_size=32).map(lambda raw: raw.rstrip(b"\0")),
    source=st.just("host:1"),
    call_id=st.integers(0, 255),
    is_call=st.booleans(),
)


def by_offsets(length, fields):
    frame = bytearray(length)
    for offset, value in fields.items():
        raw = value.to_bytes(4, "big", signed=True) if isinstance(value, int) else value
        frame[offset : offset + len(raw)] = raw
    return bytes(frame)


def test_fields_lie_at_librmrs_offsets():
    message = Message(12040, b"pdu", "gnb_1", -1, b"id", call_id=5, is_call=True)
    head = {0: (337).to_bytes(4, "little"), 4: 337, 8: b"$", 50: 12040, 54: 3, 58: 3, 62: b"id"}
    names = {126: b"a:1", 190: b"gnb_1", 266: b"a:1"}
    tail = {242: b"\x04", 246: 280, 254: 4, 262: -1, 330: b"\x05", 334: b"pdu"}
    assert encode(message, b"a:1") == by_offsets(337, head | names | tail)


def test_a_trace_moves_the_payload_and_leftover_memory_is_ignored():
    fields = {9: b"\xee" * 41, 50: 12050, 54: 2, 58: 3, 190: b"gnb\0junk", 246: 280, 250: 200}
    frame = by_offsets(536, fields | {254: 4, 262: 7, 330: b"\xee" * 200, 534: b"hi"})
    assert decode(frame) == Message(12050, b"hi", "gnb", 7)


def test_frames_captured_from_librmr(shared):
    for case in json.loads((shared / "reference/rmr_frames.json").read_text())["frames"]:
        [frame] = FrameSplitter().feed(bytes.fromhex(case["hex"]))
        expect = case["expect"]
        assert decode(frame) == Message(
            expect["mtype"],
            bytes.fromhex(expect["payload_hex"]),
            expect["meid"],
            expect["sub_id"],
            bytes.fromhex(expect["xid_hex"]).rstrip(b"\0"),
            expect["src"],
            int(expect["d1_hex"][:2] or "0", 16),
            bool(bytes.fromhex(expect["flags_hex"])[0] & 4),
        ), case["name"]
        if expect["len1"] == 0 and expect["src"] == expect["srcip"]:
            ours = encode(decode(frame), expect["src"].encode())
            for meaningful in (slice(0, 9), slice(50, 331), slice(334, None)):
                assert ours[meaningful] == frame[meaningful], case["name"]


@given(st.lists(messages, max_size=5), st.integers(1, 900))
def test_messages_survive_any_segmentation(sent, step):
    stream = b"".join(encode(message, b"host:1") for message in sent)
    splitter = FrameSplitter()
    pieces = (stream[start : start + step] for start in range(0, len(stream), step))
    assert [decode(frame) for piece in pieces for frame in splitter.feed(piece)] == sent


@given(messages, st.dictionaries(st.integers(0, 333), st.integers(0, 255), min_size=1), st.binary())
def test_damage_gives_a_message_or_our_error(message, damage, tail):
    stream = bytearray(encode(message, b"host:1") + tail)
    for offset, value in damage.items():
        stream[offset] = value
    for frame in [*FrameSplitter().feed(bytes(stream)), tail]:
        with contextlib.suppress(MessageError):
            decoded = decode(frame)
            assert decoded.payload in frame
            assert decoded.meid.isascii()


@pytest.mark.parametrize("length", [0, 329, MAX_FRAME_BYTES + 1])
def test_an_impossible_length_ends_the_stream_at_once(length):
    splitter, good = FrameSplitter(), encode(Message(1), b"")
    assert splitter.feed(good + length.to_bytes(4, "little")) == [good]
    assert splitter.broken
    assert splitter.feed(good) == []
