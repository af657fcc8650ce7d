"""What every group of constants can do."""


class _Constants:
    """An enumeration: a value equals one of its constants."""

    @classmethod
    def _members(cls) -> dict[str, int]:
        return {name: value for name, value in vars(cls).items() if isinstance(value, int)}

    @classmethod
    def to_string(cls, value: int, default_format: str | None = None) -> str:
        """The name of `value`, or `default_format % value` if it has none."""
        for name, member in cls._members().items():
            if member == value:
                return name
        if default_format is None:
            raise ValueError(f"{cls.__name__} has no name for the value {value}")
        return default_format % value


class _Flags(_Constants):
    """A bit field: a value combines any number of its constants."""

    @classmethod
    def to_string(cls, value: int, default_format: str | None = None) -> str:
        """The names of the bits set in `value`, joined by bars."""
        names = [name for name, bits in cls._members().items() if bits and value & bits == bits]
        return " | ".join(sorted(names)) or super().to_string(value, default_format)
