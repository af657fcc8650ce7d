"""Allocators, pools, and helpers for code that generates kernels."""

from clkeep._native import (
    AllocatorBase,
    DeferredAllocator,
    ImmediateAllocator,
    MemoryPool,
    PooledBuffer,
    PooledSVM,
    PoolStats,
    SVMAllocator,
    SVMPool,
)

__all__ = [
    "AllocatorBase",
    "DeferredAllocator",
    "ImmediateAllocator",
    "MemoryPool",
    "PoolStats",
    "PooledBuffer",
    "PooledSVM",
    "SVMAllocator",
    "SVMPool",
]
