//! Arithmetic instructions.

use super::operand::Operand;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Relation {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

/// What an arithmetic instruction computes. The names are the mnemonics.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Function {
    Mov,
    Sel,
    Add,
    Add3,
    Addc,
    Subb,
    AddrAdd,
    Avg,
    Mul,
    Mulh,
    Mad,
    Madw,
    Div,
    Divm,
    Mod,
    Min,
    Max,
    And,
    Or,
    Xor,
    Not,
    Shl,
    Shr,
    Asr,
    Rol,
    Ror,
    Bfe,
    Bfi,
    Bfrev,
    Cbit,
    Fbh,
    Fbl,
    Lzd,
    Dp4a,
    Frc,
    Rndd,
    Rndu,
    Rnde,
    Rndz,
    Inv,
    Invm,
    Sqrt,
    Sqrtm,
    Rsqrt,
    Rsqtm,
    Exp,
    Log,
    Pow,
    Sin,
    Cos,
    Lrp,
    Fcvt,
    Srnd,
    #[strum(disabled)]
    Bfn(u8),
    #[strum(disabled)]
    Cmp(Relation),
}

#[derive(Clone, Debug)]
pub(crate) struct Arithmetic {
    pub function: Function,
    pub saturate: bool,
    pub result: Operand,
    /// The carry, the high half or the early-out flag.
    pub second_result: Option<Operand>,
    pub sources: Vec<Operand>,
}
