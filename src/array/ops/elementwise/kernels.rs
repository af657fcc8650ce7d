//! The source of the elementwise kernel, in each of its styles.
//!
//! The outputs are the first operands, and the formula's arrays follow. The walk is named `w`.

use super::plan::{Access, Form, MOST_LISTED, Plan, Style, lane_for_turning};
use crate::array::codegen::element::{lane, load, load_by_parts, parts, store};
use crate::array::codegen::source::Source;
use crate::array::formula::{Formula, Step};
use crate::array::{DType, Result};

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

pub fn write(source: &mut Source, plan: &Plan, formula: &Formula, results: &[u16]) -> Result<()> {
    source.formula_of("compute", formula, results)?;
    let form = &plan.form;
    let dtypes: Vec<DType> =
        results.iter().map(|&at| formula.node(at).dtype).chain(formula.array_types()).collect();
    let writer = Writer {
        form,
        formula,
        results,
        types: dtypes.iter().map(|&dtype| source.ty(dtype)).collect(),
        stored_types: dtypes.iter().map(|&dtype| source.stored_ty(dtype)).collect(),
        dtypes,
        inner: usize::from(form.walk.rank) - 1,
    };
    let body = match form.style {
        Style::Runs(batch) | Style::Rows(batch) => writer.runs(source, batch)?,
        Style::Vectors(lanes) => writer.vectors(source, lanes),
        Style::Elements(each) => writer.elements(each),
        Style::Tiles(edge) => writer.tiles(source, edge),
    };
    // An input that is an output is read through that, so no written element has two names.
    let inputs = source.input_parameters(formula, "restrict");
    let counts: String = plan.counts.iter().map(|(name, _)| format!(", idx_t {name}")).collect();
    let output =
        |k: usize| format!("global {} *restrict out{k}, idx_t out{k}_at", writer.stored_types[k]);
    let outputs = writer.outputs().map(output).collect::<Vec<_>>().join(", ");
    let (name, walk) = (name(formula), form.walk.parameters("w"));
    source.push(&format!("kernel void {name}({outputs}{inputs}{walk}{counts}) {{\n{body}\n}}"));
    Ok(())
}

struct Writer<'a> {
    form: &'a Form,
    formula: &'a Formula,
    /// The step that each output gets.
    results: &'a [u16],
    /// Each operand's type, and its computed and stored types in C.
    dtypes: Vec<DType>,
    types: Vec<String>,
    stored_types: Vec<String>,
    /// The number of the innermost loop.
    inner: usize,
}

impl Writer<'_> {
    fn outputs(&self) -> std::ops::Range<usize> {
        0..self.results.len()
    }

    /// The inputs that have the given access.
    fn inputs(&self, wanted: impl Fn(Access) -> bool) -> impl Iterator<Item = usize> {
        (self.results.len()..self.types.len())
            .filter(move |&operand| wanted(self.form.access[operand]))
    }

    /// Statements that point `p{operand}` at each operand's element at `position` of the walk.
    fn pointers(&self, position: &str) -> String {
        let mut code = self.form.walk.offsets("w", position);
        for (operand, ty) in self.stored_types.iter().enumerate() {
            let offset = match self.form.access[operand] {
                Access::Unit if self.inner == 0 => "w_i0".into(),
                Access::Fixed if self.inner == 0 => "0".into(),
                Access::Short(step) if self.inner == 0 => format!("{step} * w_i0"),
                _ => format!("w_o{operand}"),
            };
            code += &match (operand.checked_sub(self.results.len()), self.form.access[operand]) {
                (None, _) => {
                    format!(
                        "global {ty} *p{operand} = out{operand} + (out{operand}_at + {offset});\n"
                    )
                }
                (_, Access::Output(k)) => format!("global const {ty} *p{operand} = p{k};\n"),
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
            Access::Unit | Access::Repeated => steps.into(),
            Access::Fixed => "0".into(),
            Access::Short(step) => format!("{step} * {steps}"),
            Access::Listed => format!("listed{operand}[{steps}]"),
            Access::Output(output) => self.along(output, steps),
            Access::Strided | Access::Transposed => {
                format!("{steps} * w_s{operand}_{}", self.inner)
            }
        }
    }

    /// The element of `operand` at `distance` from its pointer.
    fn load(&self, operand: usize, distance: &str) -> String {
        if self.form.access[operand] == Access::Repeated {
            return format!("listed{operand}[{distance}]");
        }
        let load = if self.loops() { load_by_parts } else { load };
        load(self.dtypes[operand], &format!("p{operand}"), distance)
    }

    /// Whether it is a CPU's loop, which the compiler should make vectors of.
    fn loops(&self) -> bool {
        matches!(
            (self.form.style, self.form.group),
            (Style::Runs(_) | Style::Rows(_), _) | (Style::Tiles(_), 1)
        )
    }

    /// Statements that store `value(output)` at `distance(output)` from each output's pointer.
    fn store(&self, distance: impl Fn(usize) -> String, value: impl Fn(usize) -> String) -> String {
        let parts = |k| parts(self.dtypes[k], &format!("p{k}"), &distance(k));
        let one = |k| match (parts(k).filter(|_| self.loops()), value(k)) {
            (Some([real, imaginary]), value) => {
                format!("{real} = ({value}).x; {imaginary} = ({value}).y;")
            }
            (None, value) => store(self.dtypes[k], &format!("p{k}"), &distance(k), &value) + ";",
        };
        self.outputs().map(one).collect()
    }

    /// Statements that declare the results `{name}{output}`, from each input's `element`.
    fn compute(&self, name: &str, element: impl Fn(usize) -> String) -> String {
        let arguments = self.formula.arguments(|array, _| element(self.results.len() + array));
        let others = || self.outputs().skip(1);
        let declared: String = others().map(|k| format!("{} {name}{k};", self.types[k])).collect();
        let places: String = others().map(|k| format!(", &{name}{k}")).collect();
        format!("{declared}const {} {name}0 = compute({arguments}{places});\n", self.types[0])
    }

    /// A loop over the next `count` positions, which are all in one turn of the innermost loop.
    fn run(&self, count: &str) -> String {
        let results = self.compute("r", |operand| self.load(operand, &self.along(operand, "i")));
        let store = self.store(|k| self.along(k, "i"), |k| format!("r{k}"));
        // Such a loop does not become vectors, and counting would take as long as its work.
        let is_light =
            self.form.access.contains(&Access::Strided) && self.formula.nodes().len() <= 3;
        let unroll = if is_light { "_Pragma(\"unroll 4\") " } else { "" };
        format!("{unroll}for (idx_t i = 0; i < {count}; i++) {{ {results}{store} }}")
    }

    /// The `batch` floats of `operand` from `i` on, if they are every second one. A compiler would gather
    /// them. The two vectors overlap, so that neither goes beyond the last.
    fn every_second(&self, operand: usize, batch: usize) -> Option<String> {
        let is_float = matches!(self.dtypes[operand], DType::Float32 | DType::Float64);
        let half = |from: usize| format!("vload{batch}(0, p{operand} + (2 * i + {from}))");
        (is_float && self.form.access[operand] == Access::Short(2)).then(|| {
            format!("({}{batch})({}.even, {}.odd)", self.types[operand], half(0), half(batch - 1))
        })
    }

    /// Like [`run`](Self::run), with each step done for `batch` elements at a time.
    fn batched_run(&self, source: &mut Source, batch: usize) -> Result<String> {
        let distance = |operand, k: &str| self.along(operand, &format!("(i + {k})"));
        let operand_of = |at: u16| match self.formula.node(at).step {
            Step::Array(array) => Some(self.results.len() + usize::from(array)),
            _ => None,
        };
        let given = |at: u16, k: &str| operand_of(at).map(|it| self.load(it, &distance(it, k)));
        let vector = |at: u16| self.every_second(operand_of(at)?, batch);
        let steps = source.batched_steps(self.formula, self.results, batch, &given, &vector)?;
        let stores = source.batched_uses(self.formula, self.results, batch, &|k, value_of| {
            self.store(|output| distance(output, k), |output| value_of(self.results[output]))
        });
        Ok(format!(
            "for (idx_t i = 0; i < count; i += {batch}) {{
                const idx_t left = count - i;
                {steps}{stores}
            }}"
        ))
    }

    /// Statements that list what `operand` needs for each position of a run, which starts a row.
    fn list(&self, operand: usize) -> Option<String> {
        let (inner, outer) = (self.inner, self.inner.checked_sub(1)?);
        let in_row = format!("column * w_s{operand}_{inner}");
        let (ty, entry) = match self.form.access[operand] {
            Access::Listed => {
                ("idx_t", format!("min(row, rows - 1) * w_s{operand}_{outer} + {in_row}"))
            }
            Access::Repeated => {
                let k = operand - self.results.len();
                let element = load(self.dtypes[operand], &format!("in{k} + in{k}_at"), &in_row);
                (self.types[operand].as_str(), element)
            }
            _ => return None,
        };
        Some(format!(
            "{ty} listed{operand}[{MOST_LISTED}];
            for (idx_t i = 0, row = 0, column = 0; i < run; i++) {{
                listed{operand}[i] = {entry};
                if (++column == w_n{inner}) row++, column = 0;
            }}\n"
        ))
    }

    fn runs(&self, source: &mut Source, batch: usize) -> Result<String> {
        let is_batched = self.formula.calls_library();
        let run = if is_batched { self.batched_run(source, batch)? } else { self.run("count") };
        let count = match (self.inner, self.form.style) {
            (0, _) => "end - at".into(),
            (inner, Style::Rows(_)) => {
                format!("min(min(end - at, run), (rows - w_i{}) * w_n{inner})", inner - 1)
            }
            (inner, _) => format!("min(end - at, w_n{inner} - w_i{inner})"),
        };
        let lists: String = (0..self.types.len()).filter_map(|it| self.list(it)).collect();
        Ok(format!(
            "{lists}idx_t at = (idx_t)get_global_id(0) * chunk;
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

    fn vectors(&self, source: &mut Source, lanes: usize) -> String {
        let mut loads = String::new();
        for operand in self.inputs(|access| access != Access::Fixed) {
            let vector = source.load_vector(self.dtypes[operand], lanes, &format!("p{operand}"));
            loads += &format!("const {}{lanes} x{operand} = {vector};\n", self.types[operand]);
        }
        let result = |at: usize| {
            self.compute(&format!("r{at}_"), |operand| match self.form.access[operand] {
                Access::Fixed => self.load(operand, "0"),
                _ => lane(self.dtypes[operand], &format!("x{operand}"), at),
            })
        };
        let mut results: String = (0..lanes).map(result).collect();
        for k in self.outputs() {
            let values: Vec<String> = (0..lanes).map(|at| format!("r{at}_{k}")).collect();
            results += &(source.store_vector(self.dtypes[k], &format!("p{k}"), &values) + ";\n");
        }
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
            {results}",
            self.pointers("at"),
        )
    }

    /// All results come before the first store, so that the loads overlap. A work-item past the
    /// end repeats its own first element, which no other writes.
    fn elements(&self, each: usize) -> String {
        let group = self.form.group;
        let (mut declared, mut kept, mut stores) = (String::new(), String::new(), String::new());
        for k in self.outputs() {
            let (ty, stored) = (&self.types[k], &self.stored_types[k]);
            declared += &format!("{ty} results{k}[{each}];\nglobal {stored} *places{k}[{each}];\n");
            kept += &format!("results{k}[k] = r{k};\nplaces{k}[k] = p{k};\n");
            let (place, result) = (format!("places{k}[k]"), format!("results{k}[k]"));
            stores += &(store(self.dtypes[k], &place, "0", &result) + ";");
        }
        format!(
            "const idx_t first = (idx_t)get_group_id(0) * {} + (idx_t)get_local_id(0);
            if (first >= n) return;
            {declared}
            #pragma unroll
            for (int k = 0; k < {each}; k++) {{
                const idx_t at = first + k * {group} < n ? first + k * {group} : first;
                {}{}{kept}
            }}
            #pragma unroll
            for (int k = 0; k < {each}; k++) {{ {stores} }}",
            group * each,
            self.pointers("at"),
            self.compute("r", |operand| self.load(operand, "0")),
        )
    }

    /// Fills a CPU's tile for `operand` in vectors if it can, and else by the loops `singly`.
    fn fill_tile(&self, source: &mut Source, operand: usize, edge: usize, singly: &str) -> String {
        let [step, pitch] = [self.inner - 1, self.inner].map(|at| format!("w_s{operand}_{at}"));
        let singly = format!("{{ PREFETCH_NEXT_TILE(p{operand}, {pitch}, {edge}) {singly} }}");
        let Some(lane) = lane_for_turning(self.dtypes[operand]) else { return singly };
        let lane = source.ty(lane);
        format!(
            "if ({step} == 1 && height >= 8 && width >= 8) {{
                TURN_BLOCKS({lane}, tile{operand}, p{operand}, {pitch}, {edge})
            }} else {singly}"
        )
    }

    /// Transposed inputs are read along their short steps into tiles, and used from there.
    fn tiles(&self, source: &mut Source, edge: usize) -> String {
        let (inner, outer, group) = (self.inner, self.inner - 1, self.form.group);
        let is_cpu = group == 1;
        let turns = edge * edge / group;
        if is_cpu {
            source
                .push(concat!(include_str!("../../codegen/prefetch.cl"), include_str!("tiles.cl")));
        }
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
        let distance = |operand| format!("r * w_s{operand}_{outer} + {}", self.along(operand, "c"));
        let direct = |operand| self.load(operand, &distance(operand));

        let (mut declarations, mut staging, mut early) =
            (String::new(), String::new(), String::new());
        let mut elements = Vec::new();
        for (operand, ty) in self.types.iter().enumerate().skip(self.results.len()) {
            elements.push(if self.form.access[operand] == Access::Transposed {
                // The extra column keeps a column's elements in different banks.
                let space = if is_cpu { "" } else { "local" };
                declarations += &format!("{space} {ty} tile{operand}[{edge}][{edge} + 1];\n");
                let copy = format!("tile{operand}[row][column] = {};\n", direct(operand));
                staging += &match is_cpu {
                    true => self.fill_tile(source, operand, edge, &sweep(columns, rows, &copy)),
                    false => copy,
                };
                format!("tile{operand}[row][column]")
            } else if is_cpu || operand > self.results.len() + 2 {
                direct(operand)
            } else {
                // A few other inputs are fetched into registers while the tiles are on their way.
                declarations += &format!("{ty} early{operand}[{turns}];\n");
                early += &format!("early{operand}[turn] = {};\n", direct(operand));
                format!("early{operand}[turn]")
            });
        }
        let fence = match self.form.access.iter().any(|access| matches!(access, Access::Output(_)))
        {
            true => "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);",
            false => "barrier(CLK_LOCAL_MEM_FENCE);",
        };
        let (head, barrier) = match is_cpu {
            true => ("for (idx_t tile = first; tile < min(first + each, tiles); tile++) {", ""),
            false => ("{ const idx_t tile = first;", fence),
        };
        // On a CPU the two are equal, but see `codegen/prelude.cl` for what llvmpipe makes of them.
        let id = if is_cpu { "get_global_id" } else { "get_group_id" };
        let results =
            self.compute("result", |operand| elements[operand - self.results.len()].clone());
        let store = self.store(distance, |k| format!("result{k}"));
        let store = format!("if (row < height && column < width) {{ {results}{store} }}");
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
            if is_cpu { staging } else { sweep(columns, rows, &staging) },
            sweep(rows, columns, &store)
        )
    }
}
