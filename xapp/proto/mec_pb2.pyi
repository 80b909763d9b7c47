from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class HostUpdate(_message.Message):
    __slots__ = ("hello", "free_cores", "arrivals", "accepted", "backlog_cycles")
    HELLO_FIELD_NUMBER: _ClassVar[int]
    FREE_CORES_FIELD_NUMBER: _ClassVar[int]
    ARRIVALS_FIELD_NUMBER: _ClassVar[int]
    ACCEPTED_FIELD_NUMBER: _ClassVar[int]
    BACKLOG_CYCLES_FIELD_NUMBER: _ClassVar[int]
    hello: Hello
    free_cores: int
    arrivals: _containers.RepeatedCompositeFieldContainer[Task]
    accepted: _containers.RepeatedScalarFieldContainer[int]
    backlog_cycles: float
    def __init__(self, hello: _Optional[_Union[Hello, _Mapping]] = ..., free_cores: _Optional[int] = ..., arrivals: _Optional[_Iterable[_Union[Task, _Mapping]]] = ..., accepted: _Optional[_Iterable[int]] = ..., backlog_cycles: _Optional[float] = ...) -> None: ...

class Hello(_message.Message):
    __slots__ = ("host", "group", "cores", "core_ghz", "forward_rtt_ms", "decision_timeout_ms")
    HOST_FIELD_NUMBER: _ClassVar[int]
    GROUP_FIELD_NUMBER: _ClassVar[int]
    CORES_FIELD_NUMBER: _ClassVar[int]
    CORE_GHZ_FIELD_NUMBER: _ClassVar[int]
    FORWARD_RTT_MS_FIELD_NUMBER: _ClassVar[int]
    DECISION_TIMEOUT_MS_FIELD_NUMBER: _ClassVar[int]
    host: str
    group: str
    cores: int
    core_ghz: float
    forward_rtt_ms: float
    decision_timeout_ms: float
    def __init__(self, host: _Optional[str] = ..., group: _Optional[str] = ..., cores: _Optional[int] = ..., core_ghz: _Optional[float] = ..., forward_rtt_ms: _Optional[float] = ..., decision_timeout_ms: _Optional[float] = ...) -> None: ...

class Task(_message.Message):
    __slots__ = ("id", "device", "cell", "slice", "five_qi", "cycles", "age_ms")
    ID_FIELD_NUMBER: _ClassVar[int]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    CELL_FIELD_NUMBER: _ClassVar[int]
    SLICE_FIELD_NUMBER: _ClassVar[int]
    FIVE_QI_FIELD_NUMBER: _ClassVar[int]
    CYCLES_FIELD_NUMBER: _ClassVar[int]
    AGE_MS_FIELD_NUMBER: _ClassVar[int]
    id: int
    device: int
    cell: int
    slice: int
    five_qi: int
    cycles: float
    age_ms: float
    def __init__(self, id: _Optional[int] = ..., device: _Optional[int] = ..., cell: _Optional[int] = ..., slice: _Optional[int] = ..., five_qi: _Optional[int] = ..., cycles: _Optional[float] = ..., age_ms: _Optional[float] = ...) -> None: ...

class Allocations(_message.Message):
    __slots__ = ("allocations",)
    ALLOCATIONS_FIELD_NUMBER: _ClassVar[int]
    allocations: _containers.RepeatedCompositeFieldContainer[Allocation]
    def __init__(self, allocations: _Optional[_Iterable[_Union[Allocation, _Mapping]]] = ...) -> None: ...

class Allocation(_message.Message):
    __slots__ = ("task", "host", "cores")
    TASK_FIELD_NUMBER: _ClassVar[int]
    HOST_FIELD_NUMBER: _ClassVar[int]
    CORES_FIELD_NUMBER: _ClassVar[int]
    task: int
    host: str
    cores: int
    def __init__(self, task: _Optional[int] = ..., host: _Optional[str] = ..., cores: _Optional[int] = ...) -> None: ...
