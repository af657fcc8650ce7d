"""Memoising on an OpenCL object, so that the results go when the object does."""

from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar
from weakref import WeakValueDictionary

from clkeep import audit
from clkeep._native import Device, Platform

Owner = TypeVar("Owner")
Result = TypeVar("Result")
Parameters = ParamSpec("Parameters")


class _Cache(dict[Hashable, Any]):
    """A dictionary that can be referred to weakly."""


_live_caches: WeakValueDictionary[int, _Cache] = WeakValueDictionary()
# For first arguments that cannot or need not hold a cache: platforms, devices and plain values.
_caches_by_value: dict[Hashable, Any] = {}


def cache_of(owner: object, purpose: Hashable) -> dict[Hashable, Any]:
    """Return the dictionary that *owner* keeps for *purpose*."""
    if isinstance(owner, Device | Platform | type) or not hasattr(owner, "__dict__"):
        return _caches_by_value.setdefault((owner, purpose), {})
    caches = vars(owner).get("_clkeep_caches")
    if caches is None:
        caches = vars(owner).setdefault("_clkeep_caches", _Cache())
        _live_caches[id(caches)] = caches
    return caches.setdefault(purpose, {})


def _memoize(
    function: Callable[Concatenate[Owner, Parameters], Result], purpose: Hashable
) -> Callable[Concatenate[Owner, Parameters], Result]:
    @wraps(function)
    def memoized(owner: Owner, /, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        cache = cache_of(owner, purpose)
        key = args, frozenset(kwargs.items())
        try:
            return cache[key]
        except KeyError:
            pass
        with audit.caching():
            return cache.setdefault(key, function(owner, *args, **kwargs))

    return memoized


def first_arg_dependent_memoize(
    func: Callable[Concatenate[Owner, Parameters], Result],
) -> Callable[Concatenate[Owner, Parameters], Result]:
    """Memoise *func*, keeping the results on its first argument, such as a context.

    Results may refer to that object: the garbage collector frees both together.
    """
    return _memoize(func, func)


def first_arg_dependent_memoize_nested(
    nested_func: Callable[Concatenate[Owner, Parameters], Result],
) -> Callable[Concatenate[Owner, Parameters], Result]:
    """Like `first_arg_dependent_memoize`, with one cache for all closures of a nested function."""
    return _memoize(nested_func, nested_func.__code__)


context_dependent_memoize = first_arg_dependent_memoize


def clear_first_arg_caches() -> None:
    """Forget all memoised results. A context is freed without this."""
    for cache in list(_live_caches.values()):
        cache.clear()
    _caches_by_value.clear()
