"""The xApp's side of A1: requests over RMR, and a check against the mediator's own list.

The mediator never repeats a message, so only that check finds a policy that was deleted or
changed while the xApp was away.
"""

import logging
import time
from typing import Any

from xapp.control.policy.book import Entry, PolicyBook, PolicyKey
from xapp.ric import a1_messages
from xapp.ric.a1_mediator import A1Mediator
from xapp.ric.a1_messages import ReplyStatus
from xapp.ric.rmr import Message, MessageType, Transport
from xapp.service.health import Health
from xapp.service.settings import Settings
from xapp.service.status import PolicyStatus

log = logging.getLogger(__name__)

CHECK_EVERY_S = 2.0
_READ_ALL_EVERY_S = 30.0


class A1Link:
    def __init__(
        self, settings: Settings, book: PolicyBook, transport: Transport, health: Health
    ) -> None:
        self._settings = settings
        self._book = book
        self._transport = transport
        self._health = health
        self._queried = False
        self._read_all_at_s: float | None = None
        self._unsent: dict[PolicyKey, ReplyStatus] = {}

    def receive(self, message: Message) -> None:
        request = a1_messages.decode_request(message.payload)
        key = PolicyKey(request.type_id, request.instance_id)
        if request.operation == "DELETE":
            self._delete(key)
        else:
            self._put(key, request.body())
        self.tick()

    def tick(self) -> None:
        """Ask for the existing policies and send replies, once there are routes for that."""
        if not self._queried and self._transport.has_route(MessageType.A1_POLICY_QUERY):
            self._queried = True
            for type_id in self._book.models:
                query = a1_messages.encode_query(type_id)
                self._transport.send(Message(MessageType.A1_POLICY_QUERY, query))
        if self._unsent and self._transport.has_route(MessageType.A1_POLICY_RESP):
            for key, status in self._unsent.items():
                reply = a1_messages.encode_reply(*key, self._settings.name, status)
                self._transport.send(Message(MessageType.A1_POLICY_RESP, reply))
            self._unsent.clear()

    async def check(self, mediator: A1Mediator) -> None:
        with self._health.watch("a1_mediator"):
            book, now_s, last_s = self._book, time.time(), self._read_all_at_s
            before_s, known = book.changed_at_s, dict(book.entries)
            read_all = last_s is None or now_s - last_s > _READ_ALL_EVERY_S
            types = book.models.keys() & await mediator.types()
            bodies = {}
            for type_id in types:
                for name in await mediator.instances(type_id):
                    key = PolicyKey(type_id, name)
                    fresh = read_all or key not in known
                    bodies[key] = await mediator.get(*key) if fresh else known[key].body
            if book.changed_at_s != before_s:
                return  # A message came meanwhile, so what was read may be older than the book.
            for key in known.keys() - bodies.keys():
                # A type that vanishes under a running xApp means that the mediator lost its
                # database, not that anyone deleted the policies.
                if key.type_id in types or last_s is None:
                    self._delete(key)
            for key, body in bodies.items():
                if key not in known or known[key].body != body:
                    self._put(key, body)
            if read_all:
                self._read_all_at_s = now_s

    def describe(self) -> list[PolicyStatus]:
        enforced = "shadow" if self._settings.shadow else "enforced"
        listed = [
            PolicyStatus(f"targets[{i}]", "configuration", enforced, body)
            for i, target in enumerate(self._book.configured)
            for body in [target.model_dump(exclude_defaults=True)]
        ]
        for key, entry in self._book.entries.items():
            model = self._book.models.get(key.type_id)
            kind = model.type_name if model else str(key.type_id)
            state = "refused" if entry.error else enforced
            listed.append(PolicyStatus(key.instance_id, kind, state, entry.body, _note(entry)))
        return listed

    def _put(self, key: PolicyKey, body: Any) -> None:
        known = self._book.entries.get(key)
        entry = self._book.put(key, body, time.time())
        if entry is not known:
            level = logging.WARNING if _note(entry) else logging.INFO
            log.log(level, "policy %s: %s", key.instance_id, _note(entry) or "taken")
        self._unsent[key] = "ERROR" if entry.error or self._settings.shadow else "OK"

    def _delete(self, key: PolicyKey) -> None:
        self._book.delete(key, time.time())
        log.info("policy %s: deleted", key.instance_id)
        self._unsent[key] = "DELETED"


def _note(entry: Entry) -> str:
    return entry.error or (f"not acted on: {', '.join(entry.ignored)}" if entry.ignored else "")
