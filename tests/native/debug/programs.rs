//! Random kernels, and every state that their variables pass through.

use std::collections::BTreeMap;
use std::fmt::Write;

use fastrand::Rng;

/// The bytes of each variable that has been set. One without any may hold anything.
pub type State = BTreeMap<String, Vec<Option<u8>>>;

/// How the source names a part of a variable, the variable, the part's offset and its size.
#[derive(Clone)]
struct Part(String, String, usize, usize);

enum Statement {
    /// `to = a * odd + (b >> 3)`, perhaps in a function that is inlined or called.
    Mix(Part, [Part; 2], u32, Option<&'static str>),
    If(Part, [Vec<Self>; 2]),
    /// The counter, and what bounds it.
    Loop(Part, Part, Vec<Self>),
    Leave(Part, &'static str),
}

pub struct Program {
    parts: Vec<Part>,
    body: Vec<Statement>,
}

fn whole(name: &str, bytes: usize) -> Part {
    Part(name.into(), name.into(), 0, bytes)
}

/// Those whose names start with `u` get only uniform values, unless a branch parts the lanes.
fn parts() -> Vec<Part> {
    let scalars = [("a", 4), ("b", 4), ("c", 4), ("d", 4), ("wide", 8), ("narrow", 2), ("u", 4), ("uw", 8)];
    let members = [("v.x", 0, 4), ("v.y", 4, 4), ("s.first", 0, 4), ("s.second", 8, 8)];
    let members = members.map(|(name, offset, bytes)| Part(name.into(), name[..1].into(), offset, bytes));
    scalars.into_iter().map(|(name, bytes)| whole(name, bytes)).chain(members).collect()
}

fn statements(random: &mut Rng, writable: &[Part], counters: &[Part], depth: u32, loops: &mut u32) -> Vec<Statement> {
    let statement = |random: &mut Rng, loops: &mut u32| {
        let to = writable[random.usize(..writable.len())].clone();
        let readable: Vec<_> =
            writable.iter().chain(counters).filter(|it| !to.0.starts_with('u') || it.0.starts_with('u')).collect();
        let [a, b] = [(); 2].map(|()| readable[random.usize(..readable.len())].clone());
        match random.u32(..if depth < 2 { 12 } else { 8 }) {
            0 if !counters.is_empty() => Statement::Leave(a, ["break", "continue"][random.usize(..2)]),
            8 | 9 => Statement::If(a, [(); 2].map(|()| statements(random, writable, counters, depth + 1, loops))),
            10 | 11 => {
                *loops += 1;
                let counter = whole(&format!("i{loops}"), 4);
                let counters = [counters, std::slice::from_ref(&counter)].concat();
                Statement::Loop(counter, a, statements(random, writable, &counters, depth + 1, loops))
            }
            kind => {
                let function = [(1, "inlined"), (2, "called")].into_iter().find(|it| it.0 == kind);
                Statement::Mix(to, [a, b], random.u32(..) | 1, function.map(|it| it.1))
            }
        }
    };
    (0..if depth == 0 { 7 } else { random.u32(1..4) }).map(|_| statement(random, loops)).collect()
}

fn print(body: &[Statement], out: &mut String) {
    for statement in body {
        match statement {
            Statement::Mix(to, [a, b], odd, None) => {
                _ = writeln!(out, "SEEN({} = (ulong){} * {odd}u + ({} >> 3));", to.0, a.0, b.0)
            }
            Statement::Mix(to, [a, b], odd, Some(name)) => {
                _ = writeln!(out, "SEEN({} = {name}({}, {}) ^ {odd}u);", to.0, a.0, b.0)
            }
            Statement::Leave(test, how) => _ = writeln!(out, "if ({} & 64) {how};", test.0),
            Statement::If(test, [taken, otherwise]) => {
                _ = writeln!(out, "if ({} & 32) {{", test.0);
                print(taken, out);
                *out += "} else {\n";
                print(otherwise, out);
                *out += "}\n";
            }
            Statement::Loop(Part(i, ..), bound, body) => {
                _ = writeln!(out, "for (uint {i} = 0, {i}_end = {} >> 4 & 3; {i} <= {i}_end; {i}++) {{", bound.0);
                print(body, out);
                *out += "}\n";
            }
        }
    }
}

#[derive(Default)]
struct Run(Vec<State>);

impl Run {
    fn get(&self, Part(_, name, offset, bytes): &Part) -> u64 {
        self.0[self.0.len() - 1][name][*offset..][..*bytes]
            .iter()
            .rev()
            .fold(0, |all, it| all << 8 | u64::from(it.unwrap()))
    }

    fn set(&mut self, Part(_, name, offset, bytes): &Part, value: u64) {
        let mut state = self.0.last().cloned().unwrap_or_default();
        let own = state.entry(name.clone()).or_default();
        own.resize(own.len().max(offset + bytes), None);
        own[*offset..][..*bytes].iter_mut().zip(value.to_le_bytes()).for_each(|(it, byte)| *it = Some(byte));
        self.0.push(state);
    }

    /// Gives the word that has ended it early.
    fn run(&mut self, body: &[Statement]) -> Result<(), &'static str> {
        for statement in body {
            match statement {
                Statement::Mix(to, [a, b], odd, None) => {
                    self.set(to, self.get(a).wrapping_mul((*odd).into()).wrapping_add(self.get(b) >> 3))
                }
                Statement::Mix(to, [a, b], odd, Some(name)) => {
                    let (x, y) = (self.get(a) as u32, self.get(b) as u32);
                    let z = x.wrapping_mul(0x9e37_79b1) ^ y;
                    // Each inlined copy still has what its own last call has left.
                    let mut entered = self.0[self.0.len() - 1].clone();
                    entered.extend(["x", "y", "z"].map(|own| (format!("{name}_{own}"), Vec::new())));
                    self.0.push(entered);
                    for (own, value) in [("x", x), ("y", y), ("z", z)] {
                        self.set(&whole(&format!("{name}_{own}"), 4), value.into());
                    }
                    self.set(to, (z.wrapping_add(z >> 7) ^ odd).into());
                }
                Statement::If(test, arms) => self.run(&arms[usize::from(self.get(test) & 32 == 0)])?,
                Statement::Leave(test, how) if self.get(test) & 64 != 0 => return Err(how),
                Statement::Leave(..) => {}
                Statement::Loop(counter, bound, body) => {
                    let last = self.get(bound) >> 4 & 3;
                    self.set(counter, 0);
                    self.set(&whole(&format!("{}_end", counter.0), 4), last);
                    while self.get(counter) <= last && self.run(body) != Err("break") {
                        self.set(counter, self.get(counter) + 1);
                    }
                }
            }
        }
        Ok(())
    }
}

const SEED_FACTOR: u64 = 0x9e37_79b9_7f4a_7c15;

impl Program {
    pub fn new(seed: u64) -> Self {
        Self { body: statements(&mut Rng::with_seed(seed), &parts(), &[], 0, &mut 0), parts: parts() }
    }

    /// With `LOCKS`, each function has a volatile store, so its variables are not kept in memory. With `WHOLE`, all
    /// bits of each value are needed. LLVM changes an instruction of which some are not, and still calls it the variable.
    pub fn source(&self) -> String {
        let mut out = "#ifdef LOCKS\n#define STORE volatile\n#else\n#define STORE\n#endif\n".to_owned();
        out += "#ifdef WHOLE\n#define SEEN(x) out[id] = out[id] * 3 + (x)\n#else\n#define SEEN(x) x\n#endif\n";
        for (name, attribute) in [("inlined", "always_inline"), ("called", "noinline")] {
            _ = writeln!(out, "__attribute__(({attribute})) uint {name}(uint {name}_x, uint {name}_y) {{");
            _ = writeln!(
                out,
                "uint {name}_z = {name}_x * 0x9e3779b1u ^ {name}_y;\nreturn {name}_z + ({name}_z >> 7);\n}}"
            );
        }
        out += "kernel void k(global ulong *out, uint n) {\nuint id = get_global_id(0);\nout[id] = id * 0.5f;\n";
        out += "uint a, b, c, d, u; ulong wide, uw; ushort narrow; uint2 v; struct { uint first; ulong second; } s;\n";
        for (Part(name, ..), index) in self.parts.iter().zip(1..) {
            let from = if name.starts_with('u') { "n" } else { "id" };
            _ = writeln!(out, "SEEN({name} = ({from} + {index}) * {SEED_FACTOR}ul >> 5);");
        }
        print(&self.body, &mut out);
        let all: Vec<_> = self.parts.iter().map(|it| it.0.as_str()).collect();
        out + &format!("((STORE global ulong *)out)[id + 32] = 0ul + {};\n}}\n", all.join(" + "))
    }

    /// The states of a work-item, and what it stores.
    pub fn run(&self, id: u32, n: u32) -> (Vec<State>, u64) {
        let mut run = Run::default();
        run.set(&whole("n", 4), n.into());
        run.set(&whole("id", 4), id.into());
        for (part, index) in self.parts.iter().zip(1..) {
            run.set(
                part,
                u64::from(if part.0.starts_with('u') { n } else { id } + index).wrapping_mul(SEED_FACTOR) >> 5,
            );
        }
        run.run(&self.body).unwrap();
        let sum = self.parts.iter().fold(0u64, |sum, it| sum.wrapping_add(run.get(it)));
        (run.0, sum)
    }
}
