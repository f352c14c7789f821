//! Random expressions. Divisors and shift counts are made safe, and nothing carries a flag that could give poison.

use crate::generate::{Generator, I32, I64, INPUT_WORDS, Type, Variable};

impl Generator {
    pub fn resize(&mut self, value: &str, from: Type, to: Type) -> String {
        let operation = match from.bits.cmp(&to.bits) {
            std::cmp::Ordering::Equal => return value.to_owned(),
            std::cmp::Ordering::Greater => "trunc",
            std::cmp::Ordering::Less => self.pick(&["zext", "sext"]),
        };
        self.value(format_args!("{operation} {from} {value} to {to}"))
    }

    fn constant(&mut self, ty: Type) -> String {
        let power = 1i64 << self.random.u32(..ty.bits);
        let choices =
            [self.random.i64(-4..12), self.random.i64(..), power, power.wrapping_sub(1), power.wrapping_neg()];
        ty.splat(self.pick(&choices))
    }

    /// A load from the input, at a place that depends on the work-item unless it is `uniform`.
    pub fn input(&mut self, ty: Type, uniform: bool) -> String {
        let slots = (INPUT_WORDS as u32 * 64 / ty.bits - 8).ilog2();
        let mut index = self.random.u32(..1 << slots).to_string();
        if !uniform {
            let sum = self.value(format_args!("add i32 %id, {index}"));
            index = self.value(format_args!("and i32 {sum}, {}", (1 << slots) - 1));
        }
        let pointer = self.value(format_args!("getelementptr i{}, ptr addrspace(1) %in, i32 {index}", ty.bits));
        self.value(format_args!("load {ty}, ptr addrspace(1) {pointer}, align {}", ty.bits / 8))
    }

    pub fn index(&mut self, limit: u32, uniform: bool, depth: u32) -> String {
        let value = self.expression(I32, uniform, depth);
        self.value(format_args!("urem i32 {value}, {limit}"))
    }

    /// The address of a variable, or of some element of an array.
    pub fn place(&mut self, variable: &Variable, uniform: bool, depth: u32) -> String {
        if variable.elements == 0 {
            return variable.name.clone();
        }
        let uniform = uniform || self.one_in(3);
        let index = self.index(variable.elements, uniform, depth);
        self.value(format_args!("getelementptr {}, ptr {}, i32 {index}", variable.ty, variable.name))
    }

    fn leaf(&mut self, ty: Type, uniform: bool, arrays: bool) -> String {
        let usable = |variable: &&Variable| (variable.uniform || !uniform) && (arrays || variable.elements == 0);
        let usable: Vec<_> = self.variables.iter().filter(usable).cloned().collect();
        let variable = self.pick(&usable);
        let (pointer, from) = (self.place(&variable, uniform, 0), variable.ty);
        let value = self.value(format_args!("load {from}, ptr {pointer}"));
        self.convert(&value, from, ty)
    }

    fn convert(&mut self, value: &str, from: Type, to: Type) -> String {
        if from.length == to.length {
            return self.resize(value, from, to);
        }
        if from.bits * from.length == to.bits * to.length {
            return self.value(format_args!("bitcast {from} {value} to {to}"));
        }
        let shaped = to.with_bits(from.bits);
        let value = if to.length == 1 {
            let index = self.random.u32(..from.length);
            self.value(format_args!("extractelement {from} {value}, i32 {index}"))
        } else if from.length == 1 {
            let (rest, index) = (self.constant(shaped), self.random.u32(..to.length));
            self.value(format_args!("insertelement {shaped} {rest}, {from} {value}, i32 {index}"))
        } else {
            let other = self.constant(from);
            let mask: Vec<_> = (0..to.length).map(|_| format!("i32 {}", self.random.u32(..=from.length))).collect();
            self.value(format_args!(
                "shufflevector {from} {value}, {from} {other}, <{} x i32> <{}>",
                to.length,
                mask.join(", ")
            ))
        };
        self.resize(&value, shaped, to)
    }

    fn comparison(&mut self, length: u32, uniform: bool, depth: u32) -> String {
        let ty = Type { length, ..self.any_type() };
        let (left, right) = (self.expression(ty, uniform, depth), self.operand(ty, uniform, depth));
        if self.one_in(2) {
            // A test of one bit splits the lanes evenly.
            let bit = ty.splat(1 << self.random.u32(..4));
            let masked = self.value(format_args!("and {ty} {left}, {bit}"));
            let relation = self.pick(&["eq", "ne"]);
            return self.value(format_args!("icmp {relation} {ty} {masked}, zeroinitializer"));
        }
        let relation = self.pick(&["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"]);
        self.value(format_args!("icmp {relation} {ty} {left}, {right}"))
    }

    pub fn condition(&mut self, uniform: bool, depth: u32) -> String {
        if depth == 0 || !self.one_in(4) {
            return self.comparison(1, uniform, depth.saturating_sub(1));
        }
        let other_is_uniform = uniform || self.one_in(2);
        let (left, right) = (self.condition(uniform, depth - 1), self.condition(other_is_uniform, depth - 1));
        let operation = self.pick(&["and", "or", "xor"]);
        self.value(format_args!("{operation} i1 {left}, {right}"))
    }

    /// A second operand: often a constant, or uniform.
    fn operand(&mut self, ty: Type, uniform: bool, depth: u32) -> String {
        let uniform = uniform || self.one_in(4);
        if self.one_in(3) { self.constant(ty) } else { self.expression(ty, uniform, depth) }
    }

    pub fn expression(&mut self, ty: Type, uniform: bool, depth: u32) -> String {
        if depth == 0 || self.one_in(5) {
            let arrays = depth > 0 || self.one_in(2);
            return self.leaf(ty, uniform, arrays);
        }
        let depth = depth - 1;
        match self.random.u32(..24) {
            0 | 1 => {
                let from = self.any_type();
                let value = self.expression(from, uniform, depth);
                self.convert(&value, from, ty)
            }
            2 => self.input(ty, uniform),
            3 => {
                let condition = self.comparison(ty.length, uniform, depth);
                self.resize(&condition, ty.with_bits(1), ty)
            }
            4 if ty.length == 1 => {
                let vector = Type { length: self.pick(&[2, 4, 8]), ..ty };
                let (value, index) = (self.expression(vector, uniform, depth), self.index(vector.length, uniform, 0));
                self.value(format_args!("extractelement {vector} {value}, i32 {index}"))
            }
            4 => {
                let (value, index) = (self.expression(ty, uniform, depth), self.index(ty.length, uniform, 0));
                let element = self.operand(Type::scalar(ty.bits), uniform, depth);
                self.value(format_args!("insertelement {ty} {value}, i{} {element}, i32 {index}", ty.bits))
            }
            5 | 6 if !uniform && self.callee.is_some() => {
                let (callee, argument) = (self.callee.clone().unwrap(), self.operand(I64, uniform, depth));
                let result = self.value(format_args!(
                    "call i64 {callee}(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %id, i64 {argument})"
                ));
                self.convert(&result, I64, ty)
            }
            _ => {
                let (left, right) = (self.expression(ty, uniform, depth), self.operand(ty, uniform, depth));
                self.combine(ty, &left, &right, uniform)
            }
        }
    }

    fn combine(&mut self, ty: Type, a: &str, b: &str, uniform: bool) -> String {
        match self.random.u32(..20) {
            0..3 => {
                let count = self.value(format_args!("and {ty} {b}, {}", ty.splat(i64::from(ty.bits) - 1)));
                let operation = self.pick(&["shl", "lshr", "ashr"]);
                self.value(format_args!("{operation} {ty} {a}, {count}"))
            }
            3 if ty.length <= 2 => {
                // Bit 1 set and bit 0 clear: neither 0 nor -1.
                let even = self.value(format_args!("and {ty} {b}, {}", ty.splat(-2)));
                let divisor = self.value(format_args!("or {ty} {even}, {}", ty.splat(2)));
                let operation = self.pick(&["udiv", "sdiv", "urem", "srem"]);
                self.value(format_args!("{operation} {ty} {a}, {divisor}"))
            }
            4 | 5 => {
                let (length, uniform) = (self.pick(&[1, ty.length]), uniform || self.one_in(4));
                let condition = self.comparison(length, uniform, 0);
                self.value(format_args!("select {} {condition}, {ty} {a}, {ty} {b}", Type { bits: 1, length }))
            }
            6 | 7 => {
                let name = self.pick(&["smin", "smax", "umin", "umax", "uadd.sat", "usub.sat", "sadd.sat", "ssub.sat"]);
                self.value(format_args!("call {ty} @llvm.{name}({ty} {a}, {ty} {b})"))
            }
            8 => {
                let swap = if ty.bits > 8 { "bswap" } else { "ctpop" };
                let (name, flag) = self.pick(&[
                    ("ctpop", ""),
                    ("bitreverse", ""),
                    (swap, ""),
                    ("abs", ", i1 0"),
                    ("ctlz", ", i1 0"),
                    ("cttz", ", i1 0"),
                ]);
                self.value(format_args!("call {ty} @llvm.{name}({ty} {a}{flag})"))
            }
            9 => {
                let (name, low) = (self.pick(&["fshl", "fshr"]), self.pick(&[a, b]));
                let count = self.operand(ty, uniform, 0);
                self.value(format_args!("call {ty} @llvm.{name}({ty} {a}, {ty} {low}, {ty} {count})"))
            }
            10 if ty.length == 1 => {
                let odd = Type::scalar(self.random.u32(2..64));
                let (a, b) = (self.resize(a, ty, odd), self.resize(b, ty, odd));
                let operation = self.pick(&["add", "sub", "mul"]);
                let result = self.value(format_args!("{operation} {odd} {a}, {b}"));
                self.resize(&result, odd, ty)
            }
            11 if ty.length == 1 => {
                let [a, b] = [a, b].map(|value| {
                    let conversion = self.pick(&["sitofp", "uitofp"]);
                    self.value(format_args!("{conversion} {ty} {value} to float"))
                });
                let operation = self.pick(&["fadd", "fsub", "fmul"]);
                let result = self.value(format_args!("{operation} float {a}, {b}"));
                let bits = self.value(format_args!("bitcast float {result} to i32"));
                self.resize(&bits, I32, ty)
            }
            _ => {
                let operation = self.pick(&["add", "add", "sub", "mul", "and", "or", "xor"]);
                self.value(format_args!("{operation} {ty} {a}, {b}"))
            }
        }
    }
}
