//! The source of the elementwise kernel, in each of its styles.
//!
//! Operand 0 is the output and operand `k + 1` is the formula's array `k`. The walk is named `w`.

use super::plan::{Access, Form, Style, UNROLL};
use crate::array::codegen::source::Source;
use crate::array::expr::{Formula, Step};
use crate::array::{Op, Result};

/// The elements that a CPU passes to the maths library at once.
const BATCH: usize = 8;

/// The kernel's name, which profilers show.
pub fn name(formula: &Formula) -> &'static str {
    let mut ops = formula.nodes().iter().filter_map(|node| match node.step {
        Step::Apply(op, _) => Some(op),
        _ => None,
    });
    match (ops.next(), ops.next()) {
        (None, _) => "array_assign",
        (Some(op), None) => op.kernel_name(),
        _ => "array_fused",
    }
}

pub fn write(source: &mut Source, form: &Form, formula: &Formula) -> Result<()> {
    source.formula("compute", formula)?;
    let dtypes = [formula.dtype()].into_iter().chain(formula.array_types());
    let types: Vec<String> = dtypes.map(|dtype| source.ty(dtype)).collect();
    let writer = Writer { form, formula, types, inner: usize::from(form.walk.rank) - 1 };
    let (counts, body) = match form.style {
        Style::Runs => ("idx_t n, idx_t chunk", writer.runs(source)?),
        Style::Vectors(lanes) => ("idx_t n", writer.vectors(lanes)),
        Style::Elements => ("idx_t n", writer.elements()),
        Style::Tiles(edge) => ("idx_t rows, idx_t tiles, idx_t each", writer.tiles(edge)),
    };
    // An input that is the output is read through `out`, so no written element has two names.
    let inputs = source.input_parameters(formula).replace('*', "*restrict ");
    let name = name(formula);
    let (out, walk) = (&writer.types[0], form.walk.parameters("w"));
    source.push(&format!(
        "kernel void {name}(global {out} *restrict out, idx_t out_at{inputs}{walk}, {counts}) {{\n{body}\n}}"
    ));
    Ok(())
}

struct Writer<'a> {
    form: &'a Form,
    formula: &'a Formula,
    /// Each operand's C type.
    types: Vec<String>,
    /// The number of the innermost loop.
    inner: usize,
}

impl Writer<'_> {
    /// The inputs that have the given access.
    fn inputs(&self, wanted: impl Fn(Access) -> bool) -> impl Iterator<Item = usize> {
        (1..self.types.len()).filter(move |&operand| wanted(self.form.access[operand]))
    }

    /// Statements that point `p{operand}` at each operand's element at `position` of the walk.
    fn pointers(&self, position: &str) -> String {
        let mut code = self.form.walk.offsets("w", position);
        for (operand, ty) in self.types.iter().enumerate() {
            let offset = match self.form.access[operand] {
                Access::Unit if self.inner == 0 => "w_i0".into(),
                Access::Fixed if self.inner == 0 => "0".into(),
                _ => format!("w_o{operand}"),
            };
            code += &match (operand.checked_sub(1), self.form.access[operand]) {
                (None, _) => format!("global {ty} *p0 = out + (out_at + {offset});\n"),
                (_, Access::Output) => format!("global const {ty} *p{operand} = p0;\n"),
                (Some(k), _) => {
                    format!("global const {ty} *p{operand} = in{k} + (in{k}_at + {offset});\n")
                }
            };
        }
        code
    }

    /// The distance to the element of `operand` that is `steps` further along the innermost loop.
    fn along(&self, operand: usize, steps: &str) -> String {
        match self.form.access[operand] {
            Access::Unit => steps.into(),
            Access::Fixed => "0".into(),
            Access::Output => self.along(0, steps),
            Access::Strided | Access::Transposed => {
                format!("{steps} * w_s{operand}_{}", self.inner)
            }
        }
    }

    fn compute(&self, element: impl Fn(usize) -> String) -> String {
        self.formula.call("compute", |array| element(array + 1))
    }

    /// A loop over the next `count` positions, which are all in one turn of the innermost loop.
    fn run(&self, count: &str) -> String {
        let element = |operand| format!("p{operand}[{}]", self.along(operand, "i"));
        format!("for (idx_t i = 0; i < {count}; i++) {} = {};", element(0), self.compute(element))
    }

    /// Like [`run`](Self::run), with each step done for [`BATCH`] elements at a time. Compilers do
    /// not vectorise calls of the maths library, but it has functions of vectors. A short batch is
    /// padded, so that a result does not depend on where its element is.
    fn batched_run(&self, source: &mut Source) -> Result<String> {
        let each = format!("_Pragma(\"unroll\") for (int k = 0; k < {BATCH}; k++)");
        let element = |operand, k: &str| {
            format!("p{operand}[{}]", self.along(operand, &format!("(i + {k})")))
        };
        let mut body = String::new();
        for operand in 1..self.types.len() {
            let (ty, x) = (&self.types[operand], format!("x{}", operand - 1));
            let (whole, padded) = (element(operand, "k"), element(operand, "(k < left ? k : 0)"));
            body += &format!(
                "{ty} {x}[{BATCH}];
                if (left >= {BATCH}) {{ {each} {x}[k] = {whole}; }} else {{ {each} {x}[k] = {padded}; }}\n"
            );
        }
        for (at, node) in self.formula.nodes().iter().enumerate() {
            let ty = source.ty(node.dtype);
            let singly = format!("{each} v{at}[k] = {};", source.step(self.formula, node, "[k]")?);
            let code = match node.vector_form() {
                Some((operands, call)) => {
                    let load = |(name, from)| {
                        format!("const {ty}{BATCH} {name} = vload{BATCH}(0, v{from});")
                    };
                    let loads: String = ["a", "b"].iter().zip(operands).map(load).collect();
                    // In PoCL's trigonometry, one huge lane spoils the results of the small ones.
                    let is_periodic =
                        matches!(node.step, Step::Apply(Op::Sin | Op::Cos | Op::Tan, _));
                    let is_safe = if is_periodic { "all(fabs(a) < 1e6f)" } else { "true" };
                    format!(
                        "{{ {loads} if ({is_safe}) vstore{BATCH}({call}, 0, v{at}); else {{ {singly} }} }}"
                    )
                }
                None => singly,
            };
            body += &format!("{ty} v{at}[{BATCH}];\n{code}\n");
        }
        let store = format!("{} = v{}[k];", element(0, "k"), self.formula.nodes().len() - 1);
        Ok(format!(
            "for (idx_t i = 0; i < count; i += {BATCH}) {{
                const idx_t left = count - i;
                {body}
                if (left >= {BATCH}) {{ {each} {store} }} else {{ {each} if (k < left) {store} }}
            }}"
        ))
    }

    fn runs(&self, source: &mut Source) -> Result<String> {
        let is_batched = self.formula.nodes().iter().any(|node| node.vector_form().is_some());
        let run = if is_batched { self.batched_run(source)? } else { self.run("count") };
        let count = match self.inner {
            0 => "end - at".into(),
            inner => format!("min(end - at, w_n{inner} - w_i{inner})"),
        };
        Ok(format!(
            "idx_t at = (idx_t)get_global_id(0) * chunk;
            const idx_t end = min(at + chunk, n);
            while (at < end) {{
                {}
                const idx_t count = {count};
                {run}
                at += count;
            }}",
            self.pointers("at"),
        ))
    }

    fn vectors(&self, lanes: usize) -> String {
        let is_vector = |access| access != Access::Fixed;
        let mut loads = String::new();
        for operand in self.inputs(is_vector) {
            let ty = format!("{}{lanes}", self.types[operand]);
            loads += &format!("const {ty} x{operand} = *(global const {ty} *)p{operand};\n");
        }
        let lane = |lane: usize| {
            self.compute(|operand| match self.form.access[operand] {
                Access::Fixed => format!("*p{operand}"),
                _ => format!("x{operand}.s{lane:x}"),
            })
        };
        let (ty, results) = (format!("{}{lanes}", self.types[0]), (0..lanes).map(lane));
        // Only a walk of one loop can end in part of a vector.
        let tail = match self.inner {
            0 => format!("if (n - at < {lanes}) {{\n{}\nreturn;\n}}", self.run("n - at")),
            _ => String::new(),
        };
        format!(
            "const idx_t at = (idx_t)get_global_id(0) * {lanes};
            if (at >= n) return;
            {}
            {tail}
            {loads}
            *(global {ty} *)p0 = ({ty})({});",
            self.pointers("at"),
            results.collect::<Vec<_>>().join(", ")
        )
    }

    /// All results come before the first store, so that the loads overlap. A work-item past the
    /// end repeats its own first element, which no other writes.
    fn elements(&self) -> String {
        let (group, ty) = (self.form.group, &self.types[0]);
        format!(
            "const idx_t first = (idx_t)get_group_id(0) * {} + (idx_t)get_local_id(0);
            if (first >= n) return;
            {ty} results[{UNROLL}];
            global {ty} *places[{UNROLL}];
            #pragma unroll
            for (int k = 0; k < {UNROLL}; k++) {{
                const idx_t at = first + k * {group} < n ? first + k * {group} : first;
                {}
                results[k] = {};
                places[k] = p0;
            }}
            #pragma unroll
            for (int k = 0; k < {UNROLL}; k++) *places[k] = results[k];",
            group * UNROLL,
            self.pointers("at"),
            self.compute(|operand| format!("*p{operand}"))
        )
    }

    /// Transposed inputs are read along their short steps into tiles, and used from there.
    fn tiles(&self, edge: usize) -> String {
        let (inner, outer, group) = (self.inner, self.inner - 1, self.form.group);
        let is_cpu = group == 1;
        let turns = edge * edge / group;
        // Visits the cells `(r, c)` of a tile so that neighbours differ in `fast`. On a GPU, loads
        // are all in flight at once only if no branch separates them, so a work-item that is
        // outside the array moves to its edge; `(row, column)` is where it was.
        let sweep = |(slow, slow_end), (fast, fast_end), body: &str| match is_cpu {
            true => format!(
                "for (int {slow} = 0; {slow} < {slow_end}; {slow}++)
                for (int {fast} = 0; {fast} < {fast_end}; {fast}++) {{
                    const int r = row, c = column;
                    {body}
                }}"
            ),
            false => format!(
                "#pragma unroll {}
                for (int turn = 0; turn < {turns}; turn++) {{
                    const int {slow} = {}, {fast} = {};
                    const int r = min(row, height - 1), c = min(column, width - 1);
                    {body}
                }}",
                turns.min(16),
                format_args!("(uint)get_local_id(0) / {edge} + turn * {group} / {edge}"),
                format_args!("(uint)get_local_id(0) % {edge} + turn * {group} % {edge}"),
            ),
        };
        let (rows, columns) = (("row", "height"), ("column", "width"));
        let direct = |operand| {
            format!("p{operand}[r * w_s{operand}_{outer} + {}]", self.along(operand, "c"))
        };

        let (mut declarations, mut staging, mut early) =
            (String::new(), String::new(), String::new());
        let mut elements = vec![direct(0)];
        for (operand, ty) in self.types.iter().enumerate().skip(1) {
            elements.push(if self.form.access[operand] == Access::Transposed {
                // The extra column keeps a column's elements in different banks.
                let space = if is_cpu { "" } else { "local" };
                declarations += &format!("{space} {ty} tile{operand}[{edge}][{edge} + 1];\n");
                staging += &format!("tile{operand}[row][column] = {};\n", direct(operand));
                format!("tile{operand}[row][column]")
            } else if is_cpu || operand > 3 {
                direct(operand)
            } else {
                // A few other inputs are fetched into registers while the tiles are on their way.
                declarations += &format!("{ty} early{operand}[{turns}];\n");
                early += &format!("early{operand}[turn] = {};\n", direct(operand));
                format!("early{operand}[turn]")
            });
        }
        let fence = match self.form.access.contains(&Access::Output) {
            true => "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);",
            false => "barrier(CLK_LOCAL_MEM_FENCE);",
        };
        let (head, barrier) = match is_cpu {
            true => ("for (idx_t tile = first; tile < min(first + each, tiles); tile++) {", ""),
            false => ("{ const idx_t tile = first;", fence),
        };
        // On a CPU the two are equal, but see `codegen/prelude.cl` for what llvmpipe makes of them.
        let id = if is_cpu { "get_global_id" } else { "get_group_id" };
        let store = format!(
            "if (row < height && column < width) {} = {};",
            elements[0],
            self.compute(|operand| elements[operand].clone())
        );
        format!(
            "{declarations}
            const idx_t across = (w_n{inner} + {edge} - 1) / {edge}, down = (rows + {edge} - 1) / {edge};
            const idx_t first = (idx_t){id}(0) * each;
            {head}
                const idx_t band = tile / across, left = tile % across * {edge}, top = band % down * {edge};
                const int height = min(rows - top, (idx_t){edge}), width = min(w_n{inner} - left, (idx_t){edge});
                {}
                {}
                {}
                {barrier}
                {}
            }}",
            self.pointers(&format!("(band / down * rows + top) * w_n{inner} + left")),
            sweep(rows, columns, &early),
            sweep(columns, rows, &staging),
            sweep(rows, columns, &store)
        )
    }
}
