"""What generators of host code, such as loopy, need to know about setting kernel arguments."""

#: The `struct` format characters that `Kernel._set_arg_buf_pack_multi` packs.
BUF_PACK_TYPECHARS = list("cbBhHiIlLfd")
