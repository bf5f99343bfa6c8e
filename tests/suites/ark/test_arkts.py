"""Reading benchmarks in ArkTS, and what is left to the stand-in alone."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchlab.errors import BadInput
from benchlab.suites.ark import arkts, doclets
from benchlab.suites.ark.output import es2panda_abort
from benchlab.suites.ark.program import SourceText
from tests.standins import ark as standin
from tests.support import samples

SORT = """\
/**
 * Ask bob@example.com about @Setup.
 * @State
 * @Benchmark -wi 2 --warmup-time=3
 * @Tags common
 */
export class Sort {
    /**
     * @Param 10, 0x20
     */
    size: int;
    /** @Param "a, b", 'c' */
    // The order of the items.
    public static mode: string = "/* @Benchmark */";

    /** @Setup */
    public fill(): void throws {}

    /**
     * @Benchmark -fi 7 -gc 0
     */
    public sort(): int[] throws
    {
    }

    // /** @Benchmark */
    /** @Benchmark */
    nothing() {}
}
"""


def read(tmp_path, text):
    path = tmp_path / "Sort.ets"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return arkts.read_benchmarks(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_each_method_and_combination_is_a_case(tmp_path, encoding):
    benchmarks = read(tmp_path, SORT.replace("\n", "\r\n").encode(encoding))
    assert [(each.name, each.params) for each in benchmarks] == [
        (name, {"size": size, "Sort.mode": mode})
        for name in ("Sort_sort", "Sort_nothing")
        for size in (10, "0x20")
        for mode in ("a, b", "c")
    ]


def test_the_program_is_the_unchanged_file_and_then_its_cases(tmp_path):
    program = read(tmp_path, SORT)[0].program.listing.content.decode()
    assert program.startswith(SORT)
    first = program.partition("class benchlab_Case0")[2].partition("class benchlab_Case1")[0]
    for statement in (
        "this.warmup = 6000000000;",
        "this.collectsFirst = true;",
        'this.state.size = 10;\n        Sort.mode = "a, b";\n        this.state.fill();',
        "Consumer.consume(this.state.sort());",
    ):
        assert statement in first
    assert "{ this.state.nothing(); }" in program


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (" * @State\n", "", "line 3: @Benchmark must be inside a class that is marked @State"),
        ("export class", "function", "line 3: @State must stand before a class"),
        ("@Param 10, 0x20", "@Param", "line 9: @Param needs values"),
        ("size: int", "private size: int", "line 9: @Param must stand before a public field"),
        ("sort()", "sort(n: int)", "line 20: @Benchmark must stand before a public method"),
        ("-fi 7", "-x 7", "line 20: @Benchmark has no option '-x'"),
        ("-gc 0", "-gc", "needs a whole number"),
        ("/** @Setup", "/** @Setup @Benchmark", "shares its comment with @Setup"),
        ("@Benchmark -fi", "@Benchmrk -fi", "line 20: @Benchmrk is no tag. Write @Benchmark,"),
        ("@Benchmark", "@benchmark", "line 4: @benchmark is no tag. Write @Benchmark,"),
        (" * @State\n", " * @Sate\n", "line 3: @Sate is no tag. Write @State,"),
        ("/** @Setup", "/** @SetUp", "line 16: @SetUp is no tag. Write @Setup,"),
        ("@Param 10", "@Params 10", "line 9: @Params is no tag. Write @Param,"),
        ("@Tags common", "@Import nonsense", "line 5: write `@Import"),
        ("10, 0x20", str(list(range(200)))[1:-1], "has over 500 cases"),
    ],
)
def test_a_wrong_comment_is_named_with_its_line(tmp_path, old, new, message):
    with pytest.raises(BadInput, match=message):
        read(tmp_path, SORT.replace(old, new))


def test_documentation_tags_are_no_misspellings(tmp_path):
    tags = "param returns static status since see export important example Bugs Date throws"
    comment = "".join(f" * @{tag} x\n" for tag in tags.split())
    assert len(read(tmp_path, SORT.replace(" * @Tags common\n", comment))) == 8


@pytest.mark.parametrize(
    ("body", "is_consumed"),
    [
        ("if (this.size) { return 1; } return 2;", True),
        ("let f = (): int => { return 1; }; return f();", True),
        ("let f = (): int => { if (true) { return 1; } }; return;", False),
        ('let s = "return 1 {"; } other() { return 1;', False),
    ],
)
def test_a_result_without_a_declared_type_is_kept_alive(tmp_path, body, is_consumed):
    benchmarks = read(tmp_path, SORT.replace("nothing() {}", f"nothing() {{ {body} }}"))
    assert (
        b"consume(this.state.nothing())" in benchmarks[0].program.listing.content
    ) == is_consumed


@given(st.lists(st.sampled_from(["1", "-2.5", '"a,b"', "'\\','", "f(1, 2)", "[1, [2, 3]]"])))
def test_values_are_split_only_between_expressions(values):
    assert doclets.split_values(" , ".join(values)) == values


@given(st.lists(st.sampled_from([*SORT.split(" "), "/*", "*/", '"', "`", "\n"])))
def test_no_text_breaks_the_parser(tmp_path_factory, words):
    text = " ".join(words)
    assert doclets.without_comments(text).count("\n") == text.count("\n")
    try:
        found = doclets.parse(SourceText(tmp_path_factory.getbasetemp(), text))
    except BadInput:
        return
    assert all(state.name in text for state in found.states)


def test_a_file_is_compiled_once_and_time_is_for_one_operation(ark, user):
    user.write("src/deep/Sort.ets", SORT + "// standin: prints 250\n")
    done = ark("--test-name", "sort_NOTHING", "--mode", "int,jit")
    assert len(ark.calls("es2panda")) == 1
    assert [samples(case, "time") for case in user.record()["cases"]] == [[250e-9]] * 8
    assert "may be interpreted" not in done.out
    assert "at the floor" not in done.out


def test_aot_compiles_the_standard_library_once_unless_the_user_has(ark, user):
    user.write("src/Sort.ets", SORT)
    flags = "--test-name", "Sort_nothing", "--mode", "aot"
    ark(*flags, "--runtime-options", "gc-type=stw")
    _, library = ark.calls("ark_aot")
    assert library[-3].endswith("etsstdlib.abc")
    assert "--gc-type=stw" in library
    assert all(f"--aot-files={library[-1]}" in call for call in ark.calls("ark"))
    ark(*flags, "--runtime-options", "aot-files=/data/stdlib.an")
    assert [call[-1].rpartition("/")[2] for call in ark.calls("ark_aot")] == ["test.an"]


def test_a_fixed_count_is_warmed_up_for_the_jit(ark, user):
    user.write("src/Sort.ets", SORT)
    user.write("skiplist_jit_cpp.txt", "Sort.ets\n")
    done = ark("--test-name", "Sort_sort", "--mode", "jit", "--host-builddir", "build")
    assert "may be interpreted" not in done.out
    assert [call[-3:] for call in ark.calls("ark")] == [["jit", "4000", "7"]] * 4
    assert "New passed:\nSort_sort[size=10,Sort.mode=a, b]\n" in done.out
    assert len(list(user.folder.glob("build/plugins/**/Sort_sort_jit_cpp/*/test.ark_out"))) == 4


def test_an_sdk_without_an_assembler_runs_the_shipped_ones(ark, user):
    standin.install_tools(user.folder / "sdk/linux_host_tools/bin", ("ark", "es2panda"))
    standin.install_stdlib(user.folder / "sdk/ets/etsstdlib.abc")
    (user.folder / "sdk/ets/stdlib").mkdir()
    ark("--bindir", "sdk")
    assert len(user.cases()) == 6
    assert "Sieve_countPrimes" in user.cases()


def test_a_compiler_that_is_absent_or_cannot_start_is_bad_input(ark, user, adbd):
    user.write("src/Sort.ets", SORT)
    assert "--es2panda" in ark("--es2panda", "nowhere", status=2).err
    user.write("arm/es2panda", b"\x7fELF", executable=True)
    assert "cannot start" in ark("--es2panda", "arm/es2panda", "--on", adbd.on, status=2).err


def test_the_text_of_an_error_that_aborts_es2panda_is_found():
    lines = [
        "terminate called after throwing an instance of 'ark::es2panda::Error'",
        "  what():  Type 'string' cannot be assigned to type 'int'",
    ]
    assert es2panda_abort(lines) == "Type 'string' cannot be assigned to type 'int'"
