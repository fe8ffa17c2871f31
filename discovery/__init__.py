"""Learning graphs from data."""

from ctfcalc.discovery.fci import fci
from ctfcalc.discovery.knowledge import Knowledge
from ctfcalc.discovery.knowledge.files import read_knowledge
from ctfcalc.discovery.learning import DiscoveryWarning
from ctfcalc.discovery.pc import pc
from ctfcalc.discovery.result import LearnedGraph

__all__ = ["DiscoveryWarning", "Knowledge", "LearnedGraph", "fci", "pc", "read_knowledge"]
