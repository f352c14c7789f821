//! `xegen disassemble`: prints the machine code of a zebin.

use std::path::PathBuf;

use super::{Failure, output};
use crate::native::Code;
use crate::tables::Platform;
use crate::zebin::Zebin;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A zebin, xegen's or Intel's.
    #[arg(value_name = "FILE.bin")]
    file: PathBuf,
    /// The GPU that the code is for. By default, the one that the file names.
    #[arg(short, long)]
    platform: Option<Platform>,
    /// Only this kernel.
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
}

pub(super) fn run(arguments: Arguments) -> Result<(), Failure> {
    let path = arguments.file.display();
    let bytes = crate::source::read_bytes(&arguments.file).map_err(Failure::Message)?;
    output::print(listing(&bytes, &arguments).map_err(|why| Failure::Message(format!("{path}: {why}")))?)
}

fn listing(bytes: &[u8], Arguments { platform, kernel, .. }: &Arguments) -> Result<String, String> {
    let binary = Zebin::read(bytes)?;
    let platform = super::binary::platform(&binary, *platform)?;
    let mut kernels = binary.code()?;
    if let Some(wanted) = kernel {
        let names: Vec<_> = kernels.iter().map(|(name, _)| name.escape_debug().to_string()).collect();
        kernels.retain(|(name, _)| name == wanted);
        kernels.first().ok_or_else(|| format!("it has no kernel `{wanted}`; it has: {}", names.join(", ")))?;
    }
    let mut parts = Vec::new();
    for (index, (name, bytes)) in kernels.into_iter().enumerate() {
        // Labels are numbered by kernel, so that the whole listing assembles too.
        let (name, prefix) = (name.escape_debug(), if index == 0 { "L".into() } else { format!("K{index}_") });
        let text = Code::decode(bytes, platform).and_then(|code| code.listing(&prefix));
        parts.push(format!("// {name}, for {platform}\n{}", text.map_err(|why| format!("kernel `{name}`: {why}"))?));
    }
    Ok(parts.join("\n"))
}
