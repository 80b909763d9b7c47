"""What RMR carries."""

from enum import IntEnum
from typing import NamedTuple

NO_SUBSCRIPTION = -1
MAX_MEID_BYTES = 31


class MessageType(IntEnum):
    """The types that we use, under the names that descriptors give them."""

    RMRRM_TABLE_DATA = 20
    RMRRM_REQ_TABLE = 21
    RMRRM_TABLE_STATE = 22
    RIC_HEALTH_CHECK_REQ = 100
    RIC_HEALTH_CHECK_RESP = 101
    RIC_CONTROL_REQ = 12040
    RIC_CONTROL_ACK = 12041
    RIC_CONTROL_FAILURE = 12042
    RIC_INDICATION = 12050
    A1_POLICY_REQ = 20010
    A1_POLICY_RESP = 20011
    A1_POLICY_QUERY = 20012


class Message(NamedTuple):
    """One RMR message. Senders fill the first four fields at most."""

    type: int
    """A `MessageType`, or any other number that a peer sent."""
    payload: bytes = b""
    meid: str = ""
    """The E2 node's name, at most 31 bytes."""
    subscription_id: int = NO_SUBSCRIPTION
    """The E2 instance id on E2 messages, and the policy type on A1 requests."""
    transaction_id: bytes = b""
    """Up to 32 bytes; trailing zeros are padding."""
    source: str = ""
    """`host:port` of the sender's listener, on received messages."""
    call_id: int = 0
    """1 to 255 on a call, whose sender waits for a reply, and on that reply."""
    is_call: bool = False

    def answer(self, message_type: int, payload: bytes) -> "Message":
        """Return the reply to this message, which keeps the fields that a caller matches on."""
        return Message(
            message_type,
            payload,
            self.meid,
            self.subscription_id,
            self.transaction_id,
            call_id=self.call_id if self.is_call else 0,
        )
