//! `xegen intrinsics`: lists the GenISA intrinsics, and how each is lowered.

use serde_json::{Value, json};
use strum::VariantArray;

use super::{Failure, output};
use crate::reference::example;
use crate::tables::{Intrinsic, Lowering, Platform, Signature};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Print JSON.
    #[arg(long)]
    json: bool,
    /// Print an LLVM IR kernel that uses this intrinsic on values known only at run time.
    #[arg(long, value_name = "NAME", conflicts_with = "json")]
    example: Option<String>,
}

pub(super) fn run(arguments: Arguments) -> Result<(), Failure> {
    if let Some(name) = arguments.example {
        let intrinsic = Intrinsic::from_name(name.trim_start_matches("GenISA_"));
        let unknown = || Failure::Usage(format!("there is no intrinsic `{name}`; `xegen intrinsics` lists them"));
        return output::print(example(intrinsic.ok_or_else(unknown)?));
    }
    let mut signatures: Vec<_> = Intrinsic::VARIANTS.iter().map(|intrinsic| intrinsic.signature()).collect();
    signatures.sort_by_key(|signature| signature.name);
    output::print(match arguments.json {
        true => format!("{:#}\n", signatures.into_iter().map(describe).collect::<Value>()),
        false => table(&signatures),
    })
}

fn platforms(signature: &Signature) -> Vec<&'static str> {
    Platform::all().filter(|platform| platform.is_among(signature.platforms)).map(Platform::name).collect()
}

fn describe(signature: &Signature) -> Value {
    json!({
        "name": signature.name,
        "lowering": signature.lowering,
        "platforms": platforms(signature),
        "signature": signature.to_string(),
        "is_marker": signature.is_marker(),
        "evidence": signature.evidence(),
        "instructions": signature.instructions(),
        "description": signature.docs,
    })
}

fn table(signatures: &[&Signature]) -> String {
    let width = signatures.iter().map(|signature| signature.name.len()).max().unwrap_or(0);
    let row = |signature: &&Signature| {
        let lowering = match signature.lowering {
            Some(Lowering::Rule) => "rule",
            Some(Lowering::Emitter) => "emitter",
            None => "-",
        };
        format!("{:width$}  {lowering:7}  {}", signature.name, platforms(signature).join(" ")).trim_end().to_owned()
            + "\n"
    };
    signatures.iter().map(row).collect()
}
