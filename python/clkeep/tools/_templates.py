"""Kernel descriptions whose types and text are filled in later."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from clkeep._native import Context
from clkeep._opencl.dtypes import NAME_TO_DTYPE, dtype_to_ctype
from clkeep.tools._arguments import Argument, ArgumentList, DtypedArgument, parse_arg_list
from clkeep.tools._memoize import cache_of
from clkeep.tools._structs import declare_structs

TypeAliases: TypeAlias = Iterable[tuple[str, DTypeLike]]
Variables: TypeAlias = Iterable[tuple[str, Any]]


@dataclass
class Renderer:
    """Fills in the pieces of one template."""

    aliases: dict[str, np.dtype[Any]]
    variables: dict[str, Any]
    processor: str | None

    def __call__(self, text: str) -> str:
        """Render *text*. A first line of `//CL:mako//` or `//CL:printf//` picks the processor."""
        marker = re.match(r"\s*//CL(?::(\w+))?//", text)
        processor = (marker and marker[1]) or self.processor
        text = text[marker.end() :] if marker else text
        if processor in (None, "none"):
            return text
        if processor == "printf":
            return text % self.variables
        if processor != "mako":
            raise ValueError(f"unknown template processor '{processor}'; use 'mako' or 'printf'")
        try:
            from mako.template import Template  # type: ignore[import-not-found,import-untyped,unused-ignore]
        except ImportError as error:
            raise ImportError("this template needs Mako: pip install 'clkeep[mako]'") from error
        names = {"np": np, "dtype_to_ctype": dtype_to_ctype} | self.variables
        return str(Template(text, strict_undefined=True).render(**names))

    def arguments(self, *lists: ArgumentList) -> list[Argument]:
        """Render and parse parameter lists, which may use the type aliases."""
        entries = [e for given in lists for e in ([given] if isinstance(given, str) else given)]
        rendered = [self(entry) if isinstance(entry, str) else entry for entry in entries]
        return parse_arg_list(rendered, aliases=self.aliases)

    def preamble(
        self,
        text: str,
        more: str,
        arguments: Iterable[Argument],
        declare_types: Iterable[DTypeLike],
    ) -> str:
        """Render *text* and *more*, preceded by the structs in use and the type aliases."""
        named = NAME_TO_DTYPE | self.aliases
        dtypes = [
            *(
                named[t] if isinstance(t, str) and t in named else np.dtype(t)
                for t in declare_types
            ),
            *(arg.dtype for arg in arguments if isinstance(arg, DtypedArgument)),
            *self.aliases.values(),
        ]
        # Macros rather than typedefs, as the text may be what declares an aliased struct.
        defines = "".join(
            f"#define {alias} {dtype_to_ctype(dtype)}\n" for alias, dtype in self.aliases.items()
        )
        both = self(f'{text}\n#line 1 "more_preamble"\n{more}')
        return declare_structs(dtypes, f"{defines}#line 1\n{both}")


class KernelTemplateBase(ABC):
    """The base of `ElementwiseTemplate`, `ReductionTemplate` and `ScanTemplate`."""

    def __init__(self, template_processor: str | None = None) -> None:
        self.template_processor = template_processor

    def get_renderer(self, type_aliases: TypeAliases, var_values: Variables) -> Renderer:
        """Return a renderer for pairs of C name and dtype, and pairs of variable and value."""
        aliases = {name: np.dtype(dtype) for name, dtype in dict(type_aliases).items()}
        return Renderer(aliases, dict(var_values), self.template_processor)

    @abstractmethod
    def build_inner(self, context: Context, *args: Any, **kwargs: Any) -> Any:
        """Return a new kernel object."""

    def build(self, context: Context, *args: Any, **kwargs: Any) -> Any:
        """Return the result of `build_inner`, memoised on *context* if the arguments hash."""
        cache = cache_of(context, self)
        key = args, tuple(sorted(kwargs.items()))
        try:
            return cache[key]
        except KeyError:
            pass
        except TypeError:
            return self.build_inner(context, *args, **kwargs)
        return cache.setdefault(key, self.build_inner(context, *args, **kwargs))
