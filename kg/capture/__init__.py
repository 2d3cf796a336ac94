"""Captures S-PROV lineage from running Python code. The names in `__all__` are its API."""

from kg.capture.contexts import NetCDFType, SeismoType
from kg.capture.origins import Tagged, tag
from kg.capture.patterns import AccumulateFlow, ASTGrouped, Nby1Flow, SingleInvocationFlow, SlideFlow
from kg.capture.provenance_type import Event, ProvenanceType, current
from kg.capture.run import Run, send_spooled

__all__ = [
    "ASTGrouped",
    "AccumulateFlow",
    "Event",
    "Nby1Flow",
    "NetCDFType",
    "ProvenanceType",
    "Run",
    "SeismoType",
    "SingleInvocationFlow",
    "SlideFlow",
    "Tagged",
    "current",
    "send_spooled",
    "tag",
]
