"""Selecting, sorting and list building with user-written C expressions."""

from clkeep.algorithm._lists import BuiltList, ListOfListsBuilder
from clkeep.algorithm._select import copy_if, partition, remove_if, unique
from clkeep.algorithm._sort import KeyValueSorter, RadixSort
from clkeep.scan import GenericScanKernel, ScanTemplate

__all__ = [
    "BuiltList",
    "GenericScanKernel",
    "KeyValueSorter",
    "ListOfListsBuilder",
    "RadixSort",
    "ScanTemplate",
    "copy_if",
    "partition",
    "remove_if",
    "unique",
]
