"""E2 nodes, as the E2 manager knows them."""

from dataclasses import dataclass
from urllib.parse import quote

from pydantic import BaseModel, Field, field_validator

from xapp.ric.rest import Rest


@dataclass(frozen=True, slots=True)
class RanFunction:
    id: int
    oid: str
    definition: bytes


@dataclass(frozen=True, slots=True)
class Node:
    name: str
    functions: tuple[RanFunction, ...]


class _State(BaseModel):
    name: str = Field(alias="inventoryName")
    status: str = Field("", alias="connectionStatus")


class _Function(BaseModel):
    # The E2 manager leaves out zero values.
    id: int = Field(0, alias="ranFunctionId", ge=0, le=4095)
    oid: str = Field("", alias="ranFunctionOid")
    definition: bytes = Field(b"", alias="ranFunctionDefinition")

    @field_validator("definition", mode="before")
    @classmethod
    def _from_hex(cls, text: object) -> bytes:
        return bytes.fromhex(str(text))


class _Gnb(BaseModel):
    functions: list[_Function] = Field([], alias="ranFunctions")


class _Nodeb(BaseModel):
    gnb: _Gnb = _Gnb.model_validate({})


class E2Manager:
    def __init__(self, rest: Rest) -> None:
        self._rest = rest

    async def states(self) -> dict[str, bool]:
        """Whether each known node is connected."""
        states = await self._rest.fetch(list[_State] | None, "GET", "/v1/nodeb/states")
        return {state.name: state.status == "CONNECTED" for state in states or ()}

    async def node(self, name: str) -> Node:
        found = await self._rest.fetch(_Nodeb, "GET", f"/v1/nodeb/{quote(name, safe='')}")
        functions = (RanFunction(f.id, f.oid, f.definition) for f in found.gnb.functions)
        return Node(name, tuple(functions))
