//! The simulated cycles of darktable's kernels and of the examples, with each finalizer.

use std::fs;
use std::path::Path;

use rayon::prelude::*;
use xegen::zeinfo::{ArgInfo, ZeInfo};

use crate::examples::{EXAMPLES, words};
use crate::shared::{Result, output};
use crate::{FINALIZERS, Ratio, Source, number, rows, xegen};

/// Of a buffer.
const ELEMENTS: usize = 1 << 18;
const NUMBERS: [&str; 7] = ["float", "int", "uint", "short", "ushort", "char", "uchar"];

/// Images and buffers hold zeros, integers are 8, floats 0.5, and any other value is zero bytes.
fn generated(parameter: &ArgInfo, folder: &Path) -> Result<String> {
    let (name, bytes) = parameter.type_name.split_once(';').ok_or("a type has no size")?;
    let name = name.replace("unsigned ", "u");
    let element = name.trim_end_matches(|it: char| it == '*' || it.is_ascii_digit());
    let value = match NUMBERS.contains(&element) {
        _ if name.starts_with("image") => "zeros:float4:32x32".to_owned(),
        _ if parameter.address_qualifier == "__local" => "16384".to_owned(),
        is_known if name.ends_with('*') => format!("zeros:{}:{ELEMENTS}", if is_known { element } else { "uchar" }),
        true => {
            vec![if element == "float" { "0.5" } else { "8" }; name[element.len()..].parse().unwrap_or(1)].join(",")
        }
        false => {
            let file = folder.join(format!("{bytes}.npy"));
            npyz::to_file_1d(&file, vec![0u8; bytes.parse()?])?;
            file.display().to_string()
        }
    };
    Ok(format!("--arg={}={value}", parameter.index))
}

/// Of each kernel that compiles for the platform. Both finalizers get it at the width that xegen chooses before either runs.
fn of_program(
    platform: &str,
    (file, options): &Source,
    corpus: &Path,
    launch: impl Fn(&[ArgInfo], &Path) -> Result<Vec<String>>,
) -> Result<Vec<Ratio>> {
    let (folder, options) = (tempfile::tempdir()?, format!("--options={options} -cl-kernel-arg-info"));
    let command = |name: &str| {
        let mut command = xegen(platform, &[name, &options]);
        command.arg(file).current_dir(corpus);
        command
    };
    if output(command("compile").arg("-o").arg(folder.path())).is_err() {
        return Ok(Vec::new());
    }
    let (info, counts) =
        (ZeInfo::parse(&fs::read_to_string(folder.path().join("module.zeinfo"))?)?, folder.path().join("counts.json"));
    let mut ratios = Vec::new();
    for kernel in &info.kernels {
        let (launch, simd) = (launch(info.args_info(&kernel.name), folder.path())?, kernel.execution_env.simd_size);
        let [ours, theirs] = FINALIZERS.map(|finalizer| -> Result<f64> {
            let choices = ["--native", "--kernel", &kernel.name, "--simd", &simd.to_string(), "--finalizer", finalizer];
            output(command("run").args(choices).args(&launch).args(["--no-checks", "--counts"]).arg(&counts))?;
            Ok(number(&rows(&fs::read_to_string(&counts)?)?[0], "cycles"))
        });
        // A launch that is wrong for the kernel faults with both.
        if let Ok(theirs) = theirs {
            ratios.push((ours? / theirs, kernel.name.clone()));
        }
    }
    Ok(ratios)
}

/// xegen's over Intel's. A kernel of darktable runs as one work-group of 32.
pub fn ratios(platform: &str, darktable: &[Source], examples: &[Source], corpus: &Path) -> Result<Vec<Ratio>> {
    let launch = |parameters: &[ArgInfo], folder: &Path| {
        let range = ["--global=32,1", "--local=32,1"].map(|it| Ok(it.to_owned()));
        range.into_iter().chain(parameters.iter().map(|it| generated(it, folder))).collect()
    };
    let real = darktable.par_iter().map(|source| of_program(platform, source, corpus, launch));
    let own = examples.par_iter().zip(EXAMPLES);
    let own = own.map(|(source, (_, launch))| of_program(platform, source, corpus, |_, _| Ok(words(launch).collect())));
    Ok(real.chain(own).collect::<Result<Vec<_>>>()?.concat())
}
