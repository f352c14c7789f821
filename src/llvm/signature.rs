//! The name and parameters of an OpenCL builtin, read from its mangled symbol. The build script shares this file.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    Signed,
    Unsigned,
    Float,
}

/// A parameter's type without `const`, `volatile` and `_Atomic`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Parameter {
    Void,
    Number {
        kind: Number,
        bits: u32,
        lanes: u32,
    },
    Pointer {
        space: u32,
        to: Box<Parameter>,
    },
    /// An image, a sampler, an event or a struct.
    Named(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    pub name: String,
    pub parameters: Vec<Parameter>,
}

impl Number {
    pub fn integer(is_signed: bool) -> Self {
        if is_signed { Self::Signed } else { Self::Unsigned }
    }
}

impl Parameter {
    pub const fn scalar(kind: Number, bits: u32) -> Self {
        Self::Number { kind, bits, lanes: 1 }
    }

    pub fn pointer(space: u32, to: Self) -> Self {
        Self::Pointer { space, to: Box::new(to) }
    }

    /// The type that a pointer points to, or the type itself.
    pub fn pointee(&self) -> &Self {
        if let Self::Pointer { to, .. } = self { to } else { self }
    }

    pub fn lanes(&self) -> u32 {
        if let Self::Number { lanes, .. } = self.pointee() { *lanes } else { 1 }
    }

    pub fn kind(&self) -> Option<Number> {
        if let Self::Number { kind, .. } = self { Some(*kind) } else { None }
    }

    pub fn float_bits(&self) -> Option<u32> {
        if let Self::Number { kind: Number::Float, bits, .. } = self { Some(*bits) } else { None }
    }

    pub fn space(&self) -> Option<u32> {
        if let Self::Pointer { space, .. } = self { Some(*space) } else { None }
    }

    fn mangle(&self) -> Option<String> {
        Some(match self {
            Self::Void => "v".into(),
            Self::Named(name) => format!("{}{name}", name.len()),
            Self::Pointer { space, to } => format!("PU3AS{space}{}", to.mangle()?),
            &Self::Number { kind, bits, lanes } => {
                let code = NUMBERS.iter().find(|number| (number.1, number.2) == (kind, bits))?.3[0];
                if lanes > 1 { format!("Dv{lanes}_{code}") } else { code.into() }
            }
        })
    }
}

impl Signature {
    pub fn demangle(symbol: &str) -> Option<Self> {
        let mut reader = Reader { rest: symbol.strip_prefix("_Z")?, seen: Vec::new() };
        let name = reader.word()?.to_owned();
        let mut parameters = Vec::new();
        while !reader.rest.is_empty() {
            parameters.push(reader.parameter(0)?.1);
        }
        parameters.retain(|parameter| *parameter != Parameter::Void);
        Some(Self { name, parameters })
    }

    /// A symbol that `demangle` reads, unless OpenCL C lacks one of the types.
    pub fn mangle(&self) -> Option<String> {
        let parameters = self.parameters.iter().map(Parameter::mangle).collect::<Option<String>>()?;
        Some(format!("_Z{}{}{}", self.name.len(), self.name, if parameters.is_empty() { "v" } else { &parameters }))
    }
}

/// A type, and the address space that qualifies it.
type Qualified = (u32, Parameter);

struct Reader<'a> {
    rest: &'a str,
    /// The types that a later one may refer back to.
    seen: Vec<Qualified>,
}

impl<'a> Reader<'a> {
    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).inspect(|rest| self.rest = rest).is_some()
    }

    fn take(&mut self, length: usize) -> Option<&'a str> {
        let taken;
        (taken, self.rest) = self.rest.split_at_checked(length)?;
        Some(taken)
    }

    fn number(&mut self) -> Option<u32> {
        self.take(self.rest.bytes().take_while(u8::is_ascii_digit).count())?.parse().ok()
    }

    fn word(&mut self) -> Option<&'a str> {
        let length = self.number()?;
        self.take(length as usize)
    }

    fn parameter(&mut self, depth: u32) -> Option<Qualified> {
        const DEEPEST: u32 = 8;
        let depth = Some(depth + 1).filter(|&depth| depth < DEEPEST)?;
        let compound = if self.eat("P") {
            match self.parameter(depth)? {
                // The run-time library spells a handle as a pointer to a struct of its name.
                (5.., handle @ Parameter::Named(_)) => (0, handle),
                (space, to) => (0, Parameter::pointer(space, to)),
            }
        } else if self.eat("U7_Atomic") {
            self.parameter(depth)?
        } else if self.rest.starts_with(['U', 'r', 'V', 'K']) {
            let space = if self.eat("U") { self.word()?.strip_prefix("AS")?.parse().ok()? } else { 0 };
            self.rest = self.rest.trim_start_matches(['r', 'V', 'K']);
            (space, self.parameter(depth)?.1)
        } else if self.eat("Dv") {
            let lanes = self.number().filter(|_| self.eat("_"))?;
            let Parameter::Number { kind, bits, .. } = self.parameter(depth)?.1 else { return None };
            (0, Parameter::Number { kind, bits, lanes })
        } else if self.eat("S") {
            let digits = self.take(self.rest.find('_')? + 1)?.trim_end_matches('_');
            let index = if digits.is_empty() { 0 } else { usize::from_str_radix(digits, 36).ok()?.checked_add(1)? };
            return self.seen.get(index).cloned();
        } else if self.rest.starts_with(|c: char| c.is_ascii_digit()) {
            match self.word()? {
                "memory_order" | "memory_scope" => (0, Parameter::scalar(Number::Signed, 32)),
                name => (0, Parameter::Named(name.to_owned())),
            }
        } else {
            return Some((0, self.simple()?));
        };
        self.seen.push(compound.clone());
        Some(compound)
    }

    fn simple(&mut self) -> Option<Parameter> {
        if self.eat("v") || self.eat("z") {
            return Some(Parameter::Void);
        }
        let &(_, kind, bits, _) = NUMBERS.iter().find(|number| number.3.iter().any(|code| self.eat(code)))?;
        Some(Parameter::scalar(kind, bits))
    }
}

/// OpenCL C's names for numbers, and their codes in symbols.
pub const NUMBERS: [(&str, Number, u32, &[&str]); 12] = [
    ("char", Number::Signed, 8, &["c", "a"]),
    ("uchar", Number::Unsigned, 8, &["h"]),
    ("short", Number::Signed, 16, &["s"]),
    ("ushort", Number::Unsigned, 16, &["t"]),
    ("int", Number::Signed, 32, &["i"]),
    ("uint", Number::Unsigned, 32, &["j"]),
    ("long", Number::Signed, 64, &["l", "x"]),
    ("ulong", Number::Unsigned, 64, &["m", "y"]),
    ("half", Number::Float, 16, &["Dh", "DF16_"]),
    ("float", Number::Float, 32, &["f"]),
    ("double", Number::Float, 64, &["d"]),
    ("bool", Number::Unsigned, 1, &["b"]),
];

pub fn space_name(space: u32) -> &'static str {
    ["private", "global", "constant", "local"].get(space as usize).unwrap_or(&"generic")
}

/// A symbol as its source spells it.
pub fn readable(symbol: &str) -> String {
    Signature::demangle(symbol).map_or_else(|| symbol.to_owned(), |signature| signature.to_string())
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Void => f.write_str("void"),
            Self::Named(name) => f.write_str(name),
            Self::Pointer { space, to } => write!(f, "{} {to} *", space_name(*space)),
            Self::Number { kind, bits, lanes } => {
                f.write_str(
                    NUMBERS.iter().find(|number| (number.1, number.2) == (*kind, *bits)).map_or("?", |number| number.0),
                )?;
                if *lanes > 1 { write!(f, "{lanes}") } else { Ok(()) }
            }
        }
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}({})", self.name, self.parameters.iter().map(Parameter::to_string).collect::<Vec<_>>().join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::Signature;

    #[test]
    fn reads_substitutions_and_qualifiers() {
        for (symbol, expected) in [
            ("_Z5clampDv4_fS_S_", "clamp(float4, float4, float4)"),
            ("_Z6remquoDv2_dS_PU3AS1Dv2_i", "remquo(double2, double2, global int2 *)"),
            ("_Z11atomic_initPU3AS4VU7_Atomicjj", "atomic_init(generic uint *, uint)"),
            ("_Z1fPU3AS3Dv2_iPU3AS1KS_S1_", "f(local int2 *, global int2 *, local int2 *)"),
            ("_Z11read_imagef14ocl_image2d_ro11ocl_samplerDv2_f", "read_imagef(ocl_image2d_ro, ocl_sampler, float2)"),
            ("_Z12get_work_dimv", "get_work_dim()"),
        ] {
            let signature = Signature::demangle(symbol).unwrap();
            assert_eq!(signature.to_string(), expected);
            assert_eq!(Signature::demangle(&signature.mangle().unwrap()), Some(signature));
        }
    }

    #[test]
    fn refuses_broken_symbols() {
        for symbol in ["main", "_Z", "_Z99short", "_Z1fS_", "_Z1fPPPPPPPPPPPPi", "_Z1fDv4", "_Z1é"] {
            assert_eq!(Signature::demangle(symbol), None, "{symbol}");
        }
    }
}
