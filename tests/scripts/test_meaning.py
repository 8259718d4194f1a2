"""The pre-check and the loop counters never change what a valid program returns. The judge is bare QuickJS."""

import json

import pytest
import quickjs
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from support.scripting import scripter

ENDS = st.sampled_from([";", "\n", ";\n", " // while (true) {\n", "; /* } */ ", " /* \n */ "])
GAPS = st.sampled_from(["", " ", "\n", " /* ) { */ ", " // (\n"])
VALUES = st.sampled_from(
    [
        "1",
        "n++",
        "'while (true) {'",
        "`for (;;) ${n} }`",
        "/[({]\\//.source",
        "'\u201cé\u2019 \U0001f600'",
        "out.length / 2 / 1",
        "typeof missing",
        "await Promise.resolve(n)",
        "[3, 1].map((bot) => bot + 1)",
        "(({ world }) => world.size)({ world: { size: 4 } })",
        "(() => { for (var k = 0; k < 2; k++) ; return k })()",
        "[...(function* () { for (const v of [1, 2]) yield v })()]",
    ]
)
LOOPS = [
    "for (let i = 0; i < 2; i++)GAP BODY",
    "for (const item of [1, 2])GAP BODY",
    "for (var key in { a: 1, b: 2 })GAP BODY",
    "for await (const [first] of [[1], [2]])GAP BODY",
    "while (n++ % 3 && n < 50)GAP BODY",
    "do GAP BODY while (n++ % 3 && n < 50)END",
    "LABEL: for (const a of [1, 2]) for (const b of [1, 2]) { if (b > a) continue LABEL\n BODY }",
    "LABEL: LABELx: while (true) { BODY break LABEL }",
]
OTHERS = [
    "if (n % 2)GAP BODY else GAP BODY",
    "if (out.length % 2) BODY",
    "{ BODY BODY }",
    "try { BODY missing2() } catch { BODY } finally { out.push('f') }",
    "switch (n % 2) { case 0: BODY default: BODY }",
    "{ await (async function () { BODY })()END}",
    "{ const { x = 1, ...rest } = { y: n }END out.push(x, rest)END}",
    "{ let fs = []; for (let j = 0; j < 2; j++) fs.push(() => j)END fs.forEach((f) => out.push(f()))END}",
]


@st.composite
def statements(draw, depth=0):
    if depth >= 3 or draw(st.integers(0, 3)) == 0:
        return draw(st.sampled_from([f"out.push({draw(VALUES)})", "n += 1", "if (n > 9) return out"])) + draw(ENDS)
    text = draw(st.sampled_from(LOOPS + OTHERS)).replace("LABEL", f"l{depth}")
    for mark, strategy in (("GAP", GAPS), ("END", ENDS), ("BODY", statements(depth + 1))):
        first, *rest = text.split(mark)
        text = first + "".join(draw(strategy) + piece for piece in rest)
    return text


def bare_result(code):
    context = quickjs.Context()
    context.eval(f"(async function () {{\n{code}\n}})().then((v) => (got = JSON.stringify(v)), (e) => (got = e.name))")
    while context.execute_pending_job():
        pass
    return context.eval("got")


@pytest.fixture(scope="module")
def script():
    with scripter(max_kept_chars=0, more={"max_time": 10**5}) as played:
        yield played


@settings(max_examples=400, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.booleans(), st.lists(statements(), min_size=1, max_size=3))
def test_a_valid_program_returns_the_same(script, is_strict, parts):
    code = "'use strict';" * is_strict + f"const out = []; let n = 0;\n{''.join(parts)}\nreturn out"
    line = script.run(code)
    assert (line["error"], line["repairs"]) == (None, ())
    assert line["value"] == json.loads(bare_result(code))


@pytest.mark.parametrize(
    "code",
    [
        "'use strict'\nreturn (function () { return this })() === undefined",
        "return (function () { return this })() === globalThis",
        "counter = 2; return counter",
        "globalThis.made = 3; return made",
        "with ({ q: 5 }) return q",
        "eval('var late = 6'); return late",
        "const bot = { fly: 1 }, world = [2]; return [bot.fly, world.length]",
        "function size(world) { return world.size } return size({ size: 3 })",
        "class A { #p = 1; static s = 2; get p() { return this.#p } } return [new A().p, A.s]",
        "class A {} class B extends A { constructor() { super(); this.x = 1 } } return new B().x",
        "let a = 1\nlet b = a\n++a\nreturn [a, b]",
        "do;while(false)return 1",
        "if (false) for (;;) ; else return 2",
        "const o = { forEach(f) { return this.f = f } }, g = () => 1; o.forEach(g); return o.f === g",
        "let yield_ = 1, of = 2, async = 3, get = 4; return yield_ + of + async + get",
        "return [arguments.length > 9, undefined === void 0, 10n > 2]",
        "return '\\0'.length + 'a\0b'.length",
        "const p = Promise.reject(1); p.catch(() => {}); return await p.catch((e) => e + 1)",
    ],
)
def test_odd_but_valid_code_returns_the_same(script, code):
    assert script.value(code) == json.loads(bare_result(code.replace("\0", "\\0")))


@pytest.mark.parametrize(
    "loop",
    [
        "for (let i = 0; i < N; i++) n++",
        "while (n < N) n++",
        "do n++; while (n < N)",
        "for (const _ of Array(N)) n++",
        "for (const _ in Array(N).fill(0)) n++",
        "for await (const _ of Array(N)) n++",
        "up: for (const _ of Array(N)) { n++; continue up }",
        "const f = () => { while (n < N) n++ }; f()",
    ],
)
def test_each_kind_of_loop_is_counted_exactly(script, loop):
    assert script.value(f"let n = 0\n{loop.replace('N', '1000')}\nreturn n") == 1000
    error = script.error(f"let n = 0\n{loop.replace('N', '1001')}\nreturn n")
    assert (error["kind"], error["line"]) == ("LoopLimitError", 2)
