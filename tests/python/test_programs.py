"""Source as editors save it, build options, and programs made of parts."""

import numpy as np
import pytest

import clkeep as cl

KERNEL = "kernel void put(global int *out) { *out = VALUE; }"
PUT = f"// Größe ≥ 1\r\n#define VALUE \\\r\n  7\r\n{KERNEL}\r\n"
INCLUDING = f'#include "value.h"\n{KERNEL}'


def result_of(queue, program):
    out, result = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, 4), np.empty(1, np.int32)
    program.put(queue, (1,), None, out)
    cl.enqueue_copy(queue, result, out)
    return result[0]


@pytest.mark.parametrize(
    "source",
    [
        "\ufeff" + PUT,
        "// joined\n\ufeff" + PUT,
        PUT.encode("utf-8-sig"),
        PUT.encode("utf-16"),
        PUT.encode("latin-1", "replace"),
        PUT.encode("latin-1", "replace").decode(errors="surrogateescape"),
    ],
    ids=["mark", "joined", "utf-8-sig", "utf-16", "latin-1", "escaped"],
)
def test_source_builds_however_it_was_saved(ctx, queue, source):
    assert result_of(queue, cl.Program(ctx, source).build()) == 7


@pytest.mark.parametrize(
    "options",
    [
        lambda folder: ["-I", folder],
        lambda folder: [f"-I{folder}", "-DOTHER"],
        lambda folder: [f"-I {folder}"],
        lambda folder: ["-I", f'"{folder}"'],
        lambda folder: f'-I "{folder}" -D OTHER',
        lambda folder: f"-I'{folder}'",
        lambda folder: f"-I {folder} -D OTHER",
    ],
)
def test_include_folders_may_have_spaces(ctx, queue, tmp_path, options):
    folder = tmp_path / "my kernels - é"
    folder.mkdir()
    (folder / "value.h").write_bytes("// ±\r\n#define VALUE 7\r\n".encode("utf-8-sig"))
    assert result_of(queue, cl.Program(ctx, INCLUDING).build(options(folder))) == 7


@pytest.mark.parametrize("name", ["plain", "with space"])
def test_an_edited_header_is_noticed(ctx, queue, tmp_path, name):
    folder = tmp_path / name
    folder.mkdir()
    for value in (7, 8):
        (folder / "value.h").write_text(f"#define VALUE {value}\n")
        assert result_of(queue, cl.Program(ctx, INCLUDING).build(["-I", folder])) == value


def test_options_in_one_text_are_split_as_by_a_shell(ctx, queue):
    program = cl.Program(ctx, KERNEL)
    assert result_of(queue, program.build('-DVALUE="7"')) == 7
    with pytest.raises(cl.LogicError, match="cannot be split"):
        program.build('-DVALUE="7')


@pytest.mark.parametrize(
    "options",
    [
        '-D VALUE="(unsigned int) 7"',
        "-D 'VALUE=9 -2' -w",
        ["-D", "VALUE=(unsigned int) 7"],
        ["-DVALUE=14 / 2", "-DOTHER"],
        ['-D VALUE="3 + 4"'],
        ["-D OTHER -D VALUE=7"],
        ['-DVALUE="7"'],
        [r"-DS=\"abcdef\"", "-DVALUE=sizeof(S)"],
        ["-D", r"VALUE=sizeof(\"a b, c\")"],
        """-D 'VALUE=sizeof("a b, c")'""",
        r'''-DVALUE="' ' - '\x19'"''',
    ],
)
def test_definitions_may_have_spaces_and_quotes(ctx, queue, options):
    assert result_of(queue, cl.Program(ctx, KERNEL).build(options)) == 7


def test_a_program_with_kernels_is_not_built_again(ctx, queue):
    program = cl.Program(ctx, KERNEL).build("-DVALUE=7")
    kernel = program.put
    with pytest.raises(cl.LogicError, match="while it has kernels"):
        program.build("-DVALUE=8")
    del kernel
    assert result_of(queue, program.build("-DVALUE=9")) == 9


def test_compiled_parts_link(ctx, queue):
    header = cl.Program(ctx, "int seven(void);\n#define VALUE seven()")
    parts = [
        cl.Program(ctx, INCLUDING).compile(headers=[("value.h", header)]),
        cl.Program(ctx, "int seven(void) { return 7; }").compile(),
    ]
    assert result_of(queue, cl.link_program(ctx, parts)) == 7
    with pytest.raises(cl.RuntimeError, match=r"value\.h"):
        cl.Program(ctx, INCLUDING).compile()


def test_spirv_that_is_cut_short_is_refused(ctx):
    with pytest.raises(cl.Error, match="SPIR-V"):
        cl.Program(ctx, b"\x03\x02\x23\x07" + bytes(7))
