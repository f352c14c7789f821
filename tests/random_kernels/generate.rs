//! Writes a random function in LLVM IR that has no undefined behaviour and always ends.
//!
//! All state lives in `alloca`s and no value crosses a statement, so a jump to any statement is valid IR.

use std::fmt::{self, Write};

use fastrand::Rng;

/// Quadwords that a function may read from `%in`, and that each work-item may write at `%out`.
pub const INPUT_WORDS: usize = 32;
pub const OUTPUT_WORDS: usize = 3;

const PARAMETERS: &str = "ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %id";

#[derive(Clone, Copy, PartialEq)]
pub struct Type {
    pub bits: u32,
    /// 1 for a scalar.
    pub length: u32,
}

pub const I32: Type = Type::scalar(32);
pub const I64: Type = Type::scalar(64);

impl Type {
    pub const fn scalar(bits: u32) -> Self {
        Self { bits, length: 1 }
    }

    pub fn with_bits(self, bits: u32) -> Self {
        Self { bits, ..self }
    }

    pub fn splat(self, value: i64) -> String {
        let value = value << (64 - self.bits) >> (64 - self.bits);
        if self.length == 1 { value.to_string() } else { format!("splat (i{} {value})", self.bits) }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.length == 1 { write!(f, "i{}", self.bits) } else { write!(f, "<{} x i{}>", self.length, self.bits) }
    }
}

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub ty: Type,
    /// It is only assigned values that all work-items share, though perhaps not on all paths.
    pub uniform: bool,
    /// The length of a private array, or 0.
    pub elements: u32,
    pub assignable: bool,
}

pub struct Generator {
    pub random: Rng,
    pub variables: Vec<Variable>,
    pub callee: Option<String>,
    entry: String,
    body: String,
    next: u32,
    /// The targets of `continue` and `break`, innermost last.
    loops: Vec<(String, String)>,
    landings: Vec<String>,
    jumps: Vec<String>,
    statements_left: u32,
    has_jumps: bool,
}

/// The function `@body{seed}(in, out, id)`, and any that it calls.
pub fn function(seed: u64) -> String {
    let mut random = Rng::with_seed(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let (mut text, mut callee) = (String::new(), None);
    if random.u8(..8) == 0 {
        let name = format!("@callee{seed}");
        let body = Generator::new(random.fork(), 6, None).finish("%argument", "ret i64");
        text = format!("define internal i64 {name}({PARAMETERS}, i64 %argument) noinline {{\n{body}}}\n");
        callee = Some(name);
    }
    let statements = random.u32(2..24);
    let body = Generator::new(random, statements, callee).finish("0", "store");
    text + &format!("define void @body{seed}({PARAMETERS}) alwaysinline {{\n{body}}}\n")
}

impl Generator {
    fn new(mut random: Rng, statements_left: u32, callee: Option<String>) -> Self {
        let has_jumps = random.u8(..3) == 0;
        let (variables, entry, body, loops, landings, jumps) = Default::default();
        Self { random, variables, callee, entry, body, next: 0, loops, landings, jumps, statements_left, has_jumps }
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    pub fn one_in(&mut self, times: u32) -> bool {
        self.random.u32(..times) == 0
    }

    fn name(&mut self, prefix: &str) -> String {
        self.next += 1;
        format!("{prefix}{}", self.next)
    }

    fn emit(&mut self, instruction: impl fmt::Display) {
        writeln!(self.body, "  {instruction}").unwrap();
    }

    pub fn value(&mut self, instruction: impl fmt::Display) -> String {
        let name = self.name("%t");
        self.emit(format_args!("{name} = {instruction}"));
        name
    }

    fn label(&mut self, label: &str) {
        writeln!(self.body, "{label}:").unwrap();
    }

    fn fall_into(&mut self, label: &str) {
        self.emit(format_args!("br label %{label}"));
        self.label(label);
    }

    fn branch(&mut self, condition: &str, taken: &str, otherwise: &str) {
        self.emit(format_args!("br i1 {condition}, label %{taken}, label %{otherwise}"));
    }

    fn branch_or_go_on(&mut self, condition: &str, target: &str) {
        let next = self.name("next");
        self.branch(condition, target, &next);
        self.label(&next);
    }

    pub fn any_type(&mut self) -> Type {
        let length = if self.one_in(5) { self.pick(&[2, 2, 3, 4, 4, 8]) } else { 1 };
        Type { bits: self.pick(&[8, 16, 32, 32, 64]), length }
    }

    fn counter(&mut self, start: u32) -> String {
        let name = self.name("%counter");
        writeln!(self.entry, "  {name} = alloca i32\n  store i32 {start}, ptr {name}").unwrap();
        name
    }

    fn declare(&mut self, uniform: bool, elements: u32) {
        let (name, ty) = (self.name("%v"), self.any_type());
        let ty = if elements > 8 { Type::scalar(ty.bits) } else { ty };
        writeln!(self.entry, "  {name} = alloca [{} x {ty}]", elements.max(1)).unwrap();
        let first = self.input(ty, uniform);
        for index in 0..elements.max(1) {
            let value = self.value(format_args!("add {ty} {first}, {}", ty.splat(i64::from(index) * 0x0123_4567_89ab)));
            let pointer = self.value(format_args!("getelementptr {ty}, ptr {name}, i32 {index}"));
            self.emit(format_args!("store {ty} {value}, ptr {pointer}"));
        }
        self.variables.push(Variable { name, ty, uniform, elements, assignable: true });
    }

    /// Declares the variables, writes the statements, and ends with a hash of all the state.
    fn finish(mut self, seed: &str, ending: &str) -> String {
        let fuel = self.counter(6);
        self.declare(true, 0);
        self.declare(false, 0);
        for _ in 0..self.random.u32(1..5) {
            let uniform = self.one_in(3);
            let elements = if self.one_in(5) { self.pick(&[2, 3, 5, 8, 13, 40]) } else { 0 };
            self.declare(uniform, elements);
        }
        while self.statements_left > 0 {
            self.statement(0, &fuel);
        }
        self.fall_into("exit");
        let mut hash = seed.to_owned();
        for variable in self.variables.clone() {
            let (pointer, ty) = (self.place(&variable, false, 0), variable.ty);
            let value = self.value(format_args!("load {ty}, ptr {pointer}"));
            for index in 0..ty.length {
                let part = if ty.length == 1 {
                    value.clone()
                } else {
                    self.value(format_args!("extractelement {ty} {value}, i32 {index}"))
                };
                let part = self.resize(&part, Type::scalar(ty.bits), I64);
                let turned = self.value(format_args!("call i64 @llvm.fshl(i64 {hash}, i64 {hash}, i64 7)"));
                hash = self.value(format_args!("add i64 {turned}, {part}"));
            }
        }
        match ending {
            "store" => self.emit(format_args!("store i64 {hash}, ptr addrspace(1) %out\n  ret void")),
            _ => self.emit(format_args!("{ending} {hash}")),
        }
        self.landings.push("exit".into());
        for jump in std::mem::take(&mut self.jumps) {
            let target = self.pick(&self.landings.clone());
            writeln!(self.body, "{jump}:\n  br label %{target}").unwrap();
        }
        self.entry + &self.body
    }

    fn block(&mut self, depth: u32, fuel: &str) {
        for _ in 0..self.random.u32(1..4) {
            self.statement(depth + 1, fuel);
        }
    }

    fn statement(&mut self, depth: u32, fuel: &str) {
        self.statements_left = self.statements_left.saturating_sub(1);
        let (nests, uniform) = (self.statements_left > 0 && depth < 4, self.one_in(4));
        if self.has_jumps && self.one_in(2) {
            let landing = self.name("landing");
            self.fall_into(&landing);
            self.landings.push(landing);
        }
        match self.random.u32(..16) {
            0..3 if nests => self.conditional(depth, uniform, fuel),
            3..6 if nests && self.loops.len() < 3 => self.repetition(depth, fuel),
            6 if nests => self.switch(depth, uniform, fuel),
            7..10 if !self.loops.is_empty() => {
                // Any enclosing loop may be the one that is left or continued.
                let (again, done) = self.pick(&self.loops.clone());
                let (condition, target) = (self.condition(uniform, 2), self.pick(&[again, done]));
                self.branch_or_go_on(&condition, &target);
            }
            10 | 11 if self.has_jumps => self.jump(uniform, fuel),
            12 => self.store(uniform),
            _ => self.assign(),
        }
    }

    fn assign(&mut self) {
        let assignable: Vec<_> = self.variables.iter().filter(|variable| variable.assignable).cloned().collect();
        let variable = self.pick(&assignable);
        let (ty, mut value) = (variable.ty, self.expression(variable.ty, variable.uniform, 3));
        let pointer = self.place(&variable, variable.uniform, 1);
        // Most assignments keep the old value in play, or a wrong earlier one would never show.
        if !self.one_in(4) {
            let (old, operation) =
                (self.value(format_args!("load {ty}, ptr {pointer}")), self.pick(&["add", "xor", "sub"]));
            value = self.value(format_args!("{operation} {ty} {value}, {old}"));
        }
        self.emit(format_args!("store {ty} {value}, ptr {pointer}"));
    }

    /// A store to the work-item's own output, past the hash.
    fn store(&mut self, uniform: bool) {
        let ty = Type::scalar(self.pick(&[8, 16, 32, 64]));
        let (value, slot) =
            (self.expression(ty, uniform, 2), self.index((OUTPUT_WORDS as u32 - 1) * 64 / ty.bits, false, 1));
        let rest = self.value("getelementptr i64, ptr addrspace(1) %out, i32 1");
        let pointer = self.value(format_args!("getelementptr {ty}, ptr addrspace(1) {rest}, i32 {slot}"));
        self.emit(format_args!("store {ty} {value}, ptr addrspace(1) {pointer}"));
    }

    fn conditional(&mut self, depth: u32, uniform: bool, fuel: &str) {
        let [then, otherwise, join] = ["then", "else", "join"].map(|prefix| self.name(prefix));
        let condition = self.condition(uniform, 2);
        self.branch(&condition, &then, &otherwise);
        self.label(&then);
        self.block(depth, fuel);
        let returns = self.one_in(10);
        self.emit(format_args!("br label %{}", if returns { "exit" } else { &join }));
        self.label(&otherwise);
        if self.one_in(2) {
            self.block(depth, fuel);
        }
        self.fall_into(&join);
    }

    /// The counter can be read after the loop, where lanes that left on different trips see different values.
    fn repetition(&mut self, depth: u32, fuel: &str) {
        let [head, again, done] = ["head", "again", "done"].map(|prefix| self.name(prefix));
        let (counter, uniform) = (self.counter(0), self.one_in(2));
        self.variables.push(Variable { name: counter.clone(), ty: I32, uniform: true, elements: 0, assignable: false });
        self.emit(format_args!("store i32 0, ptr {counter}"));
        self.fall_into(&head);
        if self.one_in(3) {
            let condition = self.condition(uniform, 1);
            self.branch_or_go_on(&condition, &done);
        }
        self.loops.push((again.clone(), done.clone()));
        self.block(depth, fuel);
        self.assign();
        self.loops.pop();
        self.fall_into(&again);
        let old = self.value(format_args!("load i32, ptr {counter}"));
        let new = self.value(format_args!("add i32 {old}, 1"));
        self.emit(format_args!("store i32 {new}, ptr {counter}"));
        let bound = self.index(6, uniform, 1);
        let more = self.value(format_args!("icmp ule i32 {new}, {bound}"));
        self.branch(&more, &head, &done);
        self.label(&done);
    }

    fn switch(&mut self, depth: u32, uniform: bool, fuel: &str) {
        let ty = Type::scalar(self.pick(&[8, 32, 32, 64]));
        let selector = self.index(8, uniform, 2);
        let selector = self.resize(&selector, I32, ty);
        let arms: Vec<_> = (0..self.random.u32(2..5)).map(|_| self.name("case")).collect();
        let (end, mut cases) = (self.name("end"), String::new());
        for value in 0..8 {
            if !self.one_in(3) {
                write!(cases, " {ty} {value}, label %{}", self.pick(&arms)).unwrap();
            }
        }
        let default = self.pick(&[&arms[0], &end]);
        self.emit(format_args!("switch {ty} {selector}, label %{default} [{cases} ]"));
        for (index, arm) in arms.iter().enumerate() {
            self.label(arm);
            self.statement(depth + 1, fuel);
            let next = arms.get(index + 1).filter(|_| self.one_in(3)).unwrap_or(&end);
            self.emit(format_args!("br label %{next}"));
        }
        self.label(&end);
    }

    /// A jump to any statement, into a loop as well, which makes irreducible flow. Only a few are taken.
    fn jump(&mut self, uniform: bool, fuel: &str) {
        let (jump, condition) = (self.name("jump"), self.condition(uniform, 1));
        let old = self.value(format_args!("load i32, ptr {fuel}"));
        let new = self.value(format_args!("sub i32 {old}, 1"));
        self.emit(format_args!("store i32 {new}, ptr {fuel}"));
        let allowed = self.value(format_args!("icmp sgt i32 {old}, 0"));
        let taken = self.value(format_args!("and i1 {allowed}, {condition}"));
        self.branch_or_go_on(&taken, &jump);
        self.jumps.push(jump);
    }
}
