//! `xegen intrinsics`: lists the GenISA intrinsics, and how each is lowered.

use serde_json::{Value, json};
use strum::VariantArray;

use super::{Failure, output};
use crate::tables::{Intrinsic, Lowering, Platform, Signature};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Print JSON.
    #[arg(long)]
    json: bool,
}

pub(super) fn run(arguments: Arguments) -> Result<(), Failure> {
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
