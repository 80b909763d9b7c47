"""Networks, slices and cells, as the standard service models name them."""

from dataclasses import dataclass

NO_SLICE_DIFFERENTIATOR = 0xFFFFFF
"""The SD that stands for none (TS 23.003, 28.4.2)."""


@dataclass(frozen=True, slots=True)
class Plmn:
    """A network: three digits of country code, and two or three of network code."""

    mcc: str = "001"
    mnc: str = "01"

    def octets(self) -> bytes:
        """Return the digits packed low nibble first, as in F1AP: 001/01 is 00 f1 10."""
        mcc, mnc = self.mcc, self.mnc.ljust(3, "f")
        return bytes.fromhex(mcc[1] + mcc[0] + mnc[2] + mcc[2] + mnc[1] + mnc[0])


@dataclass(frozen=True, slots=True)
class Member:
    """A slice of a network, to which an RRM policy applies."""

    plmn: Plmn
    sst: int
    sd: int | None = None


@dataclass(frozen=True, slots=True)
class Cell:
    """An NR cell global identity; `nci` has 36 bits."""

    plmn: Plmn
    nci: int


@dataclass(frozen=True, slots=True)
class Ratios:
    """Shares of a cell's PRBs, in percent (TS 28.541, RRMPolicyRatio)."""

    minimum: int
    maximum: int
    dedicated: int
